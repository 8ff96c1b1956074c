"""The types that every later layer uses: jobs, task records, completions and errors."""
