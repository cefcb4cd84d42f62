"""What is made of many results: tables to export, item analysis and its plots."""
