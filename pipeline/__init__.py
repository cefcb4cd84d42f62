"""Files and arrays in, frozen records out. Knows no database, network, clock or config file."""
