"""All that leaves the machine for a tool: the sandboxes' proxy, fetch, search and their secrets."""
