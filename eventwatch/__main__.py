from eventwatch.cli.main import main

main()
