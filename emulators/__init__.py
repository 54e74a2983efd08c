"""Force-deformation laws, and models of actuators and sensors. Nothing here does I/O."""
