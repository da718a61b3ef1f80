"""What surrounds the pages: navigation, sign-in, privacy and headers."""
