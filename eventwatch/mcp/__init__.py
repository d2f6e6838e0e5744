"""`eventwatch mcp`: answers an assistant over the Model Context Protocol."""
