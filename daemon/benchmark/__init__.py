"""What `gradebox benchmark` measures. Each module runs whole programs, as their users would."""
