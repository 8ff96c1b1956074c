"""The service's public routes, and the bodies that they take and return."""
