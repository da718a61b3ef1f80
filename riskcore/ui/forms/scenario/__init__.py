"""The scenario controls, shared by the pages that plan a new study."""
