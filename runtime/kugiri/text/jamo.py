"""The code points of the conjoining jamo that compose modern hangul syllables."""

INITIALS, VOWELS, FINALS = range(0x1100, 0x1113), range(0x1161, 0x1176), range(0x11A8, 0x11C3)
