"""Prepares exams: typesets booklets, stamps and zones existing forms, and prints stickers."""
