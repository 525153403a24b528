"""Trains the coach's judge of passes."""
