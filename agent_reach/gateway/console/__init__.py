"""The admin console, in the frame of the router's."""
