"""The report is one HTML file that works offline. The service's web page shares its parts."""
