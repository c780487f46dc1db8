"""Each module finds one kind of fault, and the steps that would mend it."""
