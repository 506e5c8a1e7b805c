CORE_LIBRARIES += libjpeg libpng libwebpdemux libwebp libtiff-4 libheif libexif
# giflib has no pkg-config file of its own.
CORE_LINK_EXTRA += -lgif
