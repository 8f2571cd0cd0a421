"""report.html: one offline page, for a bench or for a sweep."""
