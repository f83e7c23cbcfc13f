"""What a scan writes."""
