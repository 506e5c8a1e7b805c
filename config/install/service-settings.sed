# Turns config/faced.ini into the service's file.
s|^;data = .*|data = /var/lib/faced|
s|^;models = .*|;models = @MODELS@|
s|chmod 600|chgrp faced, and chmod 640|
