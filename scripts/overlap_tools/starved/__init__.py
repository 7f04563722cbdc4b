"""Where a job starved, and which of a site's jobs did."""
