"""The wire formats and error codes, which the gateway and the SDK share."""
