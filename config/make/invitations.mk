SERVER_LIBRARIES += libqrencode
