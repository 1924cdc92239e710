executable('manual-pictures', 'screenshots.c', dependencies: driver_dep)
