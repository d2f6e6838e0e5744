"""List and watch: one watch, and which watches of a kind are open."""
