"""The pure core: `observe` says what is so, `track` what that means over time, and the Monitor drives both."""
