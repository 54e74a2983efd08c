"""The slots that every compensator's table row begins with. Its own follow from `OWN`."""

KIND, DT, REACH, LONGEST_MOVE, FADE, LAST_COMMAND, OWN = range(7)
