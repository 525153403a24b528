"""A lap simulator: circuits, cars, a human-like driver and sensors, with the truth about each."""

from pacenote.simulator.cars import CARS, Car
from pacenote.simulator.circuit import Circuit, generate_circuit
from pacenote.simulator.driver import (
    CURE_FOR,
    MISTAKE_KINDS,
    Adjustment,
    Driver,
    Habit,
    random_driver,
)
from pacenote.simulator.outing import Outing, Simulated
from pacenote.simulator.sensors import PERFECT, Sensors
from pacenote.simulator.session import circuit_for, random_habits, simulate
from pacenote.simulator.truth import Mistake, Pass, Truth

__all__ = [
    "CARS",
    "CURE_FOR",
    "MISTAKE_KINDS",
    "PERFECT",
    "Adjustment",
    "Car",
    "Circuit",
    "Driver",
    "Habit",
    "Mistake",
    "Outing",
    "Pass",
    "Sensors",
    "Simulated",
    "Truth",
    "circuit_for",
    "generate_circuit",
    "random_driver",
    "random_habits",
    "simulate",
]
