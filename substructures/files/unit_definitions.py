"""The units of a structural lab, in pint's notation.

pint's own list is slow to load and has traps: there "Nm" is a yarn count, "kn" a knot and "gal" a gallon.
"""

GRAVITY = 9.80665

DEFINITIONS = f"""
m = [length] = _ = meter = metre = meters = metres
km = 1e3 * m
cm = 1e-2 * m = _ = centimeter = centimetre = centimeters = centimetres
mm = 1e-3 * m = _ = millimeter = millimetre = millimeters = millimetres
um = 1e-6 * m = _ = μm = micron = microns
inch = 0.0254 * m = _ = in = inches
ft = 0.3048 * m = _ = foot = feet
s = [time] = _ = sec = secs = second = seconds
ms = 1e-3 * s = _ = msec = millisecond = milliseconds
us = 1e-6 * s = _ = μs = microsecond = microseconds
min = 60 * s = _ = minute = minutes
h = 3600 * s = _ = hr = hour = hours
day = 24 * h = _ = days
kg = [mass] = _ = kilogram = kilograms
gram = 1e-3 * kg = _ = g = grams
t = 1e3 * kg = _ = tonne = tonnes = Mg
lbm = 0.45359237 * kg = _ = lb = lbs = pound = pounds
gravity = {GRAVITY} * m / s ** 2
mg = 1e-3 * gravity
gal = cm / s ** 2 = _ = gals
N = kg * m / s ** 2 = _ = newton = newtons
mN = 1e-3 * N
daN = 10 * N
kN = 1e3 * N = _ = kilonewton = kilonewtons
MN = 1e6 * N
GN = 1e9 * N
kgf = kg * gravity
tf = t * gravity
lbf = lbm * gravity
kip = 1e3 * lbf = _ = kips
slug = lbf * s ** 2 / ft = _ = slugs
Ns = N * s
kNs = kN * s
MNs = MN * s
J = N * m = _ = Nm = joule = joules
kJ = kN * m = _ = kNm
MJ = MN * m = _ = MNm
mJ = N * mm = _ = Nmm
kNmm = kN * mm
W = J / s
kW = 1e3 * W
Pa = N / m ** 2
kPa = 1e3 * Pa
MPa = 1e6 * Pa
GPa = 1e9 * Pa
bar = 1e5 * Pa
psi = lbf / inch ** 2
ksi = kip / inch ** 2
rad = [angle] = _ = radian = radians
mrad = 1e-3 * rad
turn = 6.283185307179586 * rad
deg = turn / 360 = _ = degree = degrees
Hz = turn / s = _ = hertz
kHz = 1e3 * Hz
V = [voltage] = _ = volt = volts
mV = 1e-3 * V
A = [current] = _ = ampere = amperes
mA = 1e-3 * A
one = []
percent = 1e-2 * one
""".strip().splitlines()

# The meaning that a word takes when its first one has the wrong dimension.
SECOND_MEANINGS = {
    "gram": "gravity",
    "lbm": "lbf",
    "rad": "one",
    "Hz": "(one / s)",
    "kHz": "(one / ms)",
}

# What to show in place of an SI unit, smallest first.
READABLE = {
    "m": {"mm": 1e-3, "m": 1.0},
    "m/s": {"mm/s": 1e-3, "m/s": 1.0},
    "m/s2": {"g": GRAVITY},
    "s": {"ms": 1e-3, "s": 1.0},
    "kg": {"kg": 1.0, "t": 1e3},
    "N": {"N": 1.0, "kN": 1e3, "MN": 1e6},
    "N/m": {"N/m": 1.0, "kN/m": 1e3, "kN/mm": 1e6},
    "Ns/m": {"N s/m": 1.0, "kN s/m": 1e3, "kN s/mm": 1e6},
    "Nm": {"N m": 1.0, "kN m": 1e3, "MN m": 1e6},
    "J": {"J": 1.0, "kJ": 1e3, "MJ": 1e6},
    "Pa": {"Pa": 1.0, "kPa": 1e3, "MPa": 1e6, "GPa": 1e9},
    "rad": {"mrad": 1e-3, "rad": 1.0},
}
