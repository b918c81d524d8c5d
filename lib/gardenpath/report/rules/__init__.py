"""Decision rules: from a chapter's tables to the parts of its claims."""
