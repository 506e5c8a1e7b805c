# From the repository's root: docker build --file docker/Dockerfile --tag faced .
# For another architecture, this stage cross-compiles, so only the last one is emulated.
FROM --platform=$BUILDPLATFORM docker.io/library/debian:trixie-slim AS build
WORKDIR /source
COPY config/setup.sh config/choices.sh config/
COPY config/packages config/packages
RUN config/setup.sh build deb
COPY . .
ARG TARGETARCH
# 1 adds ONNX Runtime, for networks that faced's own engine does not cover.
ARG ONNX_RUNTIME=0
RUN make models && make deb ARCH=$TARGETARCH ONNX_RUNTIME=$ONNX_RUNTIME && \
    mkdir /package && find build -maxdepth 2 -name 'faced_*.deb' -exec mv -t /package {} +

# Without the platform, Debian 12's buildah and podman would keep the first stage's.
FROM --platform=$TARGETPLATFORM docker.io/library/debian:trixie-slim
# The user's number is fixed, for the owner of the volume and for Kubernetes' runAsNonRoot.
# libopenblas holds all of LAPACK. Naming it keeps apt from adding a second copy, and the link
# replaces a third, of 7 MB each.
RUN --mount=type=bind,from=build,source=/package,target=/mnt \
    groupadd --gid 10001 faced && \
    useradd --uid 10001 --gid faced --home-dir /data --shell /usr/sbin/nologin faced && \
    install -d -o faced -g faced -m 700 /data && \
    apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        libopenblas0-pthread /mnt/faced_*.deb ca-certificates systemd-standalone-sysusers && \
    ln -sf libopenblas.so.0 "$(echo /usr/lib/*/openblas-pthread)/liblapack.so.3" && \
    apt-get clean && \
    rm -rf /var/lib/apt/lists/* /var/cache/debconf/*-old

USER 10001:10001
ENV FACED_DATA=/data FACED_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
# The command finds the address and the key in the data folder, so it follows any port, and TLS.
HEALTHCHECK --interval=30s --timeout=10s --start-period=2m CMD faced collections list >/dev/null
ENTRYPOINT ["faced"]
CMD ["serve"]
