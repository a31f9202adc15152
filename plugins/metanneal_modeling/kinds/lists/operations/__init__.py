"""What the methods of `Lists` compute."""
