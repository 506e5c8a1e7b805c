# libcsv has no pkg-config file.
SERVER_LINK += -lcsv
