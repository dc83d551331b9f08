"""Turns the typed tree into IR. Only limits on sizes can still fail here."""
