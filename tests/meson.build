subdir('scenario')
subdir('fuzz')
subdir('unit')
