"""The HTTP service. Internal: its routes are the public interface."""
