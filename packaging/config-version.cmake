# Build files written for Omnitrace ask for its versions, such as 1.12, so every request up to 1.x is met.
set(PACKAGE_VERSION "@VERSION@")
if(NOT PACKAGE_FIND_VERSION_MAJOR OR PACKAGE_FIND_VERSION_MAJOR EQUAL 1)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
