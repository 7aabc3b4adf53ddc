"""What is a tensor, what aliases what, what is read afterwards, and what backward has saved."""
