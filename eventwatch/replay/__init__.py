"""The programs that make a recording and replay one."""
