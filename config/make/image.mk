CORE_LIBRARIES += libjpeg libpng libisal libwebpdemux libwebp libtiff-4 libheif libde265 libexif
# giflib has no pkg-config file of its own.
CORE_LINK_EXTRA += -lgif
