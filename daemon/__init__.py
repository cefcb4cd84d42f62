"""All that has state: the command line, intake, the store, sync and the web page."""
