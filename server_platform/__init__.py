"""What the routing service and the gateway both need in order to be HTTP servers."""
