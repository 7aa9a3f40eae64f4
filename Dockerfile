# docs/operations.md says how to run the image.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo install --locked --path . --target-dir target --root /out
RUN mkdir /out/data

# It has the C library and the public certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/bin/trackside /usr/local/bin/trackside
COPY --from=build --chown=nonroot:nonroot /out/data /data
# The hub refuses to start on this address until it has credentials or --allow-anonymous.
ENV TRACKSIDE_LISTEN=0.0.0.0:7400 TRACKSIDE_DATA_DIR=/data
VOLUME /data
EXPOSE 7400
ENTRYPOINT ["/usr/local/bin/trackside"]
CMD ["serve"]
