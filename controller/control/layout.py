"""The slots that every compensator's table row begins with. Its own follow from `OWN`."""

KIND, DT, REACH, FADE, OWN = range(5)
