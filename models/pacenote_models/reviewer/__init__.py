"""Trains the network with which the debrief names habits and their cost."""
