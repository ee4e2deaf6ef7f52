"""A saved policy in other programs' formats. Only the contents of its file are read, so no algorithm is named."""
