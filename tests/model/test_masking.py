import json
import random
import string

import pytest

from eventwatch.model.text import clean, mask

SYMBOLS = "!#$%&()*+,-./:;<=>?@[]^_{|}~"
ALPHABETS = [
    string.ascii_letters + string.digits,
    string.ascii_letters + string.digits + "+/",
    string.ascii_letters + string.digits + "-_",
    string.ascii_letters + string.digits + SYMBOLS,
    string.ascii_lowercase,
    string.ascii_letters,
    string.digits + "abcdef",
    string.digits,
    "пароль密码äöüß" + string.digits,
]
HIDDEN = r"""
request failed: headers=map[Authorization:[Bearer §] Accept:[*/*]]
http.Header{"Authorization":[]string{"Basic §"}, "Accept":[]string{"*/*"}}
headers=map[X-Auth-Token:[§] Accept:[*/*]]
error: Authorization: Token §
Proxy-Authorization: Splunk § was refused
{'Authorization': 'Bearer §', 'Accept': 'text/plain'}
+ curl -H 'X-Api-Key: §' https://files.example.com/x
+ curl -H "PRIVATE-TOKEN: §" https://files.example.com/x
+ curl -u admin:§ https://files.example.com/x
+ curl -fsSu 'admin:§' https://files.example.com/x
+ curl --user admin:§ https://files.example.com/x
Command '['curl', '-u', 'admin:§', 'https://x']' returned non-zero exit status 22.
Command '['mongodump', '--password', '§']' returned non-zero exit status 1.
Command '['mysqldump', '-uroot', '-p§', 'shop']' returned non-zero exit status 2.
args: ["kopia","--password","§","--bucket","b"]
running ["rclone" "--s3-secret-access-key" "§" "sync"] failed
running ["redis-cli" "-a" "§" "save"] failed
+ mysqldump -h db -u root -p§ shop
+ mysql -p'§' shop
+ mongodump -u root -p § --db shop
+ redis-cli -h cache -a § --rdb dump.rdb
+ sshpass -p § ssh backup@nas
+ docker login -u me -p § registry.example.com
+ kopia repository connect s3 --secret-access-key=§ --bucket b
+ az storage blob upload --account-key § --name x
+ aws configure set aws_secret_access_key §
+ mc alias set store https://minio:9000 admin §
+ openssl enc -aes-256-cbc -pass pass:§ -in dump
+ export PGPASSWORD=§
+ export 'RESTIC_PASSWORD=§'
+ '[' -z § ']'
declare -x B2_ACCOUNT_KEY="§"
cannot connect to app:§@tcp(db:3306)/orders
cannot connect to app:§@db:5432/orders
error: https://oauth2accesstoken:§@registry.example.com/x
Fatal: unable to open repository at rest:https://me:§@backup:8000/x: denied
dial redis://:§@cache:6379/0 failed
mongodb+srv://app:§@db.example.com/x?retryWrites=true
host=db user=app password=§ dbname=orders
Server=db;Password=§;Database=orders
AccountName=store;AccountKey=§;EndpointSuffix=core.windows.net
GET https://store/x?sv=1&sig=§&se=2026-01-01
Get "https://store/x?X-Amz-Security-Token=§&X-Amz-Expires=600": EOF
aws_secret_access_key    = §
pass = §
RCLONE_CONFIG_CRYPT_PASSWORD2=§
SECRET_KEY_BASE=§
env: [HOME=/root AZURE_CLIENT_SECRET=§ TERM=xterm]
{"log":"HOME=/root\nDB_PASS=§\nTERM=xterm"}
{"env":["DB_PASSWORD=§","TERM=xterm"]}
error: {"name":"DB_PASSWORD","value":"§"}
error: {\"name\":\"DB_PASSWORD\",\"value\":\"§\"}
{'name': 'API_TOKEN', 'value': '§', 'value_from': None}
&Container{Name:c,Env:[]EnvVar{EnvVar{Name:DB_PASSWORD,Value:§,ValueFrom:nil,},},} start failed in pod
[{Name:DB_PASSWORD Value:§ ValueFrom:nil}]
v1.EnvVar{Name:"DB_PASSWORD", Value:"§", ValueFrom:(*v1.EnvVarSource)(nil)}
{Region:eu SecretAccessKey:§ Bucket:b}
- name: DB_PASSWORD⏎  value: §⏎- name: TERM
db:⏎  password: §⏎  user: app
token: |⏎  §⏎user: app
    client-key-data: §
error: {"auths":{"registry.example.com":{"auth":"§"}}}
{"type": "service_account", "private_key": "§", "client_email": "x"}
Credentials(profile='me', secret_key='§', token=None)
environ({'PGPASSWORD': b'§'})
<SecretAccessKey>§</SecretAccessKey><Expiration>soon</Expiration>
ERROR: syntax error in ALTER USER app WITH PASSWORD '§' VALID
CREATE USER app IDENTIFIED BY '§' failed
login failed with password: § for app
invalid API key: §
invalid token "§" for app
Cookie: §
{"value":"§","name":"DB_PASSWORD"}
Args:[]string{--password,§,--db,shop}
+ expdp app/§@db:1521/orders
echo § | docker login --password-stdin
{"key":"password","val":"§"}
db.example.com:5432:orders:app:§
+ echo '*:*:*:postgres:§' > /root/.pgpass
.pgpass, line 1: 10.0.0.5:26257:*:backup:§
""".strip().split("\n")
KEPT = r"""
MountVolume.SetUp failed for volume "creds" : references non-existent secret key: password
references non-existent secret key: rclone.conf
references non-existent secret key: AWS_SECRET_ACCESS_KEY
references non-existent secret key: password2
MountVolume.SetUp failed for volume "kube-api-access-x" : failed to fetch token: Unauthorized
failed to fetch token: serviceaccounts "mover" not found
failed to fetch oauth token: unexpected status: 401 Unauthorized
failed to get token: oauth2: cannot fetch token: 400 Bad Request
failed to get token: AADSTS7000215: Invalid client secret provided
failed to fetch token: Post "https://10.0.0.1:443/api/v1/token": EOF
error getting secret "cloud-credentials": not found
error getting secret shop/csi-secret: Unauthorized
error getting secret shop/db-password: Forbidden
secret "sa-token" not found
secret is missing field: RESTIC_PASSWORD
open /certs/tls.key: no such file or directory
open /var/run/secrets/kubernetes.io/serviceaccount/token: permission denied
failed to refresh cached credentials: AccessDenied
failed to retrieve credentials: NoCredentialProviders: no valid providers in chain
failed to validate credentials: SignatureDoesNotMatch
invalid access key: InvalidAccessKeyId
Access denied for user 'root'@'10.0.0.4' (using password: NO)
FATAL: password authentication failed for user "app"
Fatal: wrong password or no key found
run.sh: line 4: RESTIC_PASSWORD: unbound variable
RESTIC_PASSWORD: parameter not set
flag --password is required
restic --password-file /run/pass backup
StorageError: invalid object, Code: 4, Key: /registry/snapshot.storage.k8s.io/volumesnapshots/blog/posts, UID: 0
NoSuchKey: The specified key does not exist. Key: backups/daily-20251124010012/velero-backup.json
initializing source docker://busybox@sha256:0a1b2c: manifest unknown
initializing source docker://busybox:1.36@sha256:0a1b2c: manifest unknown
Head "https://registry.example.com:5000/v2/mover@sha256:ab12": denied
ssh://git@git.example.com/repo: connection refused
serviceAccount:velero@shop.iam.gserviceaccount.com does not have storage.objects.get access
couldn't find key password in Secret shop/db
{"secretKeyRef":{"name":"db","key":"password"},"secret":{"secretName":"db"},"automountServiceAccountToken":false}
untolerated taint key=node-role.kubernetes.io/master topologyKey=kubernetes.io/hostname
PWD=/data GOOGLE_APPLICATION_CREDENTIALS=/credentials/gcp.json DB_PASSWORD= TERM=xterm
Www-Authenticate: Bearer realm="https://auth.example.com/token"
invalid bearer token, token has expired
authorization: access denied
rpc error: desc = failed to get secret = not found
KMS key: arn:aws:kms:us-east-1:123456789012:key/1f0c6a52-83d4-4b17-9e60-5a2c7d41b8e3 is disabled
secret: velero-repo-credentials-7d9f8c6b5d not found
snapshot rbd:csi-vol-1f0c6a52-83d4-4b17-9e60-5a2c7d41b8e3@csi-snap-1f0c failed
failed to get password: "secret not found"
User: arn:aws:sts::123456789012:assumed-role/velero/ops@example.com is not authorized
+ psql -h db -p 5432 -U app shop
+ mysql -u root -p shop
+ mkdir -p /backup/shop
+ echo starting-the-nightly-backup
stderr={"message_type":"error","error":{"Op":"open","Path":".erlang.cookie","Err":13},"during":"archival","item":"/a"}
{\"Path\":\"/run/token\",\"Err\":13},\"during\":\"archival\",\"item\":\"/a\"}
{'file': 'db_password', 'errno': 13, 'during': 'archival', 'item': '/a'}
{Op:open Path:/data/.erlang.cookie Err:0xc000123456789abc}
open /data/.erlang.cookie: errno=13
rsync: [sender] send_files failed to open "/mnt/media/secret.key": Permission denied (13)
rsync: [receiver] write failed on "etc/passwd": Structure needs cleaning (117)
cp: cannot stat 'api-token': No such file or directory
cannot read ["a/.erlang.cookie","b/0f3a9c77aa11bb22.db"]
open /mnt/share/password: NT_STATUS_ACCESS_DENIED
cannot read passphrase: inappropriate ioctl for device
failed to get passphrase: context deadline exceeded
failed to get passphrase: vault sealed
BORG_PASSPHRASE: unbound variable
passphrase: no such file or directory
password: authentication token manipulation error
flag --passphrase is required here
dial tcp [fd00:5432:ab:cd:ef::1]:443: i/o timeout
backup.log:1234:ERROR:root:ConnectionRefusedError(111)
echo "db:5432:orders:app:${PGPASSWORD}" > .pgpass
""".strip().split("\n")
PHRASES = r"""
passphrase: §
repo:⏎  password: §⏎  user: app
HOME=/root⏎RESTIC_PASSWORD=§⏎TERM=xterm
BORG_PASSPHRASE=§
export GPG_PASSPHRASE=§
encryption passphrase = §
cannot unlock: passphrase=§ was rejected by the server
cannot unlock with passphrase=§: bad checksum
login with password=§ failed
level=error passphrase=§ repo=/backup
invalid passphrase: §
error: password: §
gpg --batch --passphrase § --decrypt dump.gpg
{"log":"PASSPHRASE=§\nTERM=xterm"}
[{Name:PASSPHRASE Value:§ ValueFrom:nil}]
""".strip().split("\n")


@pytest.mark.parametrize("template", HIDDEN)
def test_a_credential_of_any_alphabet_and_length_is_hidden_and_the_rest_stays(template):
    draw, template = random.Random(template), template.replace("⏎", "\n")
    for alphabet in ALPHABETS:
        for length in (16, 40, 300, 2000):
            secret = "".join(draw.choices(alphabet, k=length))
            masked = clean(template.replace("§", secret))
            assert not any(secret[i : i + 8] in masked for i in range(length - 7)), masked
            if secret.isalnum():
                assert masked in (template.replace("§", "***").strip(), template.replace("pass:§", "***"))
            else:
                assert masked.endswith(template.partition("§")[2][1:]), masked


@pytest.mark.parametrize("template", PHRASES)
@pytest.mark.parametrize("phrase", ["correct horse battery staple", "Blue Whales sing 42 songs!"])
def test_all_the_words_of_an_unquoted_passphrase_are_hidden_and_the_rest_stays(template, phrase):
    template = template.replace("⏎", "\n")
    masked = template.replace("§", "***")
    assert mask(template.replace("§", phrase)) == mask(masked) == masked


@pytest.mark.parametrize(
    "template",
    [
        "login with password=§ was refused by the server",
        "password=§ for user app at db",
        "PGPASSWORD=§ pg_dump orders",
        "PGPASSWORD=§ psql -h db",
        "MYSQL_PWD=§ mysqldump shop: exit status 2",
        "password=§ connection refused",
    ],
)
def test_the_words_after_a_password_of_one_word_stay(template):
    assert mask(template.replace("§", "swordfish")) == template.replace("§", "***")


@pytest.mark.parametrize("levels", [1, 2, 3])
def test_quotes_and_spaces_in_a_credential_do_not_end_it_however_often_it_is_escaped(levels):
    def encoded(password):
        text = {"password": password, "user": "app"}
        for _ in range(levels):
            text = json.dumps(text)
        return text

    assert mask(encoded('one", "two\\ three\\')) == encoded("***")


@pytest.mark.parametrize("message", KEPT)
def test_a_cause_that_only_mentions_a_credential_is_left_whole(message):
    assert mask(message) == message


@pytest.mark.parametrize("message", HIDDEN)
def test_masking_twice_changes_nothing(message):
    once = mask(message.replace("⏎", "\n").replace("§", "q7Zx0pL2vB9nK4mW"))
    assert mask(once) == once


def test_a_cut_leaves_no_half_of_a_credential():
    draw = random.Random(1)
    for padding in range(0, 2000, 150):
        secrets = ["".join(draw.choices(ALPHABETS[0], k=2000)) for _ in range(12)]
        cleaned = clean(" ".join(f"password={secret}" for secret in secrets) + " x" * padding)
        assert not any(secret[:12] in cleaned or secret[-12:] in cleaned for secret in secrets)
