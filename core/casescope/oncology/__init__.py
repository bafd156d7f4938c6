"""What ICD-O and NAACCR mean: codes, their names and spellings, paired organs and checks."""
