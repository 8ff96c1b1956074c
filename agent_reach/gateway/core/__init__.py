"""The types that every later layer uses: jobs, task records, errors and background jobs."""
