"""The experiment `binding`: is the red thing the cube?"""
