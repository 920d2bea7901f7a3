"""Edit a workspace's examples, suggest new ones, and evaluate what was learned."""
