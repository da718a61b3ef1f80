"""Who is measured when, what that costs, and what is then known of them."""
