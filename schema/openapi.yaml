openapi: 3.0.3
info:
  title: faced
  version: "1"
  license: {name: MIT}
  description: >
    Enrol faces and ask who is in an image. The members of a JSON body may also come as query
    parameters or form fields. An image is base64 in JSON, a multipart file, or the whole body.
    A field that a route does not know is an error. `x-role` is the least role that a route needs.
    An invitation's key is refused on all routes but those with `x-invitation`.
security:
  - key: []
paths:
  /v1/collections:
    get:
      operationId: listCollections
      summary: List the collections that the key may use
      x-role: admin
      parameters: &paging
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, oldest first
          content:
            application/json:
              schema:
                type: object
                required: [collections, next_cursor]
                additionalProperties: false
                properties:
                  collections: {type: array, items: {$ref: "#/components/schemas/Collection"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        default: &error {$ref: "#/components/responses/Error"}
  /v1/collections/{collection}:
    parameters:
      - &collection {$ref: "#/components/parameters/collection"}
    put:
      operationId: createCollection
      summary: Create a collection
      description: One that exists with other settings is a conflict.
      x-role: admin
      requestBody: &settings
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Settings"}
      responses:
        "201": {$ref: "#/components/responses/Collection"}
        "200": {$ref: "#/components/responses/Collection"}
        default: *error
    get:
      operationId: getCollection
      summary: Read a collection's settings and size
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/Collection"}
        default: *error
    patch:
      operationId: changeCollection
      summary: Change settings
      description: >
        A new `descriptor`, `network`, `normalize` or `metric` retrains from the stored crops before
        the reply, and clears `threshold` unless the request sets it too. `input` cannot change, nor
        can the `size` of crops and matrices.
      x-role: admin
      requestBody: *settings
      responses:
        "200": {$ref: "#/components/responses/Collection"}
        default: *error
    delete:
      operationId: deleteCollection
      summary: Erase a collection with its people and keys
      x-role: admin
      responses: &erased
        "204": {description: Erased}
        default: *error
  /v1/collections/{collection}/faces:
    parameters: [*collection]
    post:
      operationId: enrol
      summary: Enrol a face, and create the person if need be
      x-role: enroll
      x-invitation: true
      requestBody:
        required: true
        content:
          application/json: &enrolment
            schema: {$ref: "#/components/schemas/Enrolment"}
          multipart/form-data: *enrolment
          image/*: &raw
            schema: {type: string, format: binary}
      responses:
        "201":
          description: Enrolled
          content: &enrolled
            application/json:
              schema: {$ref: "#/components/schemas/Enrolled"}
        "200":
          description: The person has this image already
          content: *enrolled
        default: *error
    get:
      operationId: listFaces
      summary: List faces
      x-role: admin
      parameters:
        - {name: identity, in: query, description: Only this person's, schema: {type: string}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, oldest first
          content:
            application/json:
              schema:
                type: object
                required: [faces, next_cursor]
                additionalProperties: false
                properties:
                  faces: {type: array, items: {$ref: "#/components/schemas/Face"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        default: *error
  /v1/collections/{collection}/faces/batch:
    parameters: [*collection]
    post:
      operationId: enrolBatch
      summary: Enrol many faces in one transaction
      x-role: enroll
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [faces]
              additionalProperties: false
              properties:
                faces:
                  type: array
                  maxItems: 1000
                  items: {$ref: "#/components/schemas/Enrolment"}
                force: {type: boolean, default: false, description: For each face that does not say}
      responses:
        "200":
          description: An id or an error for each face, in order
          content:
            application/json:
              schema:
                type: object
                required: [results]
                additionalProperties: false
                properties:
                  results:
                    type: array
                    items:
                      oneOf:
                        - $ref: "#/components/schemas/Enrolled"
                        - $ref: "#/components/schemas/Failure"
        default: *error
  /v1/collections/{collection}/faces/{id}:
    parameters:
      - *collection
      - &id {$ref: "#/components/parameters/id"}
    get:
      operationId: getFace
      summary: Read a face
      x-role: admin
      responses:
        "200": &face
          description: The face
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Face"}
        default: *error
    patch:
      operationId: moveFace
      summary: Give a face to another person, and create them if need be
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [identity]
              additionalProperties: false
              properties:
                identity: {$ref: "#/components/schemas/Name"}
      responses:
        "200": *face
        default: *error
    delete:
      operationId: deleteFace
      summary: Erase a face, and keep the person
      x-role: admin
      responses: *erased
  /v1/collections/{collection}/faces/{id}/image:
    parameters: [*collection, *id]
    get:
      operationId: getFaceImage
      summary: Read a face's stored crop
      x-role: admin
      responses:
        "200":
          description: A PNG for crop collections, a JPEG for photo collections
          content: {image/png: *raw, image/jpeg: *raw}
        default: *error
  /v1/collections/{collection}/conflicts:
    parameters: [*collection]
    get:
      operationId: listConflicts
      summary: List stored faces that enrolment would refuse, and names that are probably one person
      description: >
        A page covers whole people, with about 2,000 faces at most. So it can be empty and not the
        last, or hold more than `limit`. Only photo collections have conflicts.
      x-role: admin
      parameters: *paging
      responses:
        "200":
          description: A page, from the oldest person
          content:
            application/json:
              schema:
                type: object
                required: [conflicts, next_cursor]
                additionalProperties: false
                properties:
                  conflicts: {type: array, items: {$ref: "#/components/schemas/Conflict"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        default: *error
  /v1/collections/{collection}/identities:
    parameters: [*collection]
    get:
      operationId: listIdentities
      summary: List or search people
      x-role: admin
      parameters:
        - name: search
          in: query
          description: Part of a name or a display name, in any case
          schema: {type: string}
        - {name: group, in: query, schema: {$ref: "#/components/schemas/Group"}}
        - name: state
          in: query
          schema: {type: string, enum: [any, active, disabled, expired], default: any}
        - name: sort
          in: query
          schema: {type: string, enum: [name, display_name, newest, expires_at], default: name}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [identities, next_cursor]
                additionalProperties: false
                properties:
                  identities: {type: array, items: {$ref: "#/components/schemas/Identity"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        default: *error
  /v1/collections/{collection}/identities/{name}:
    parameters: &person
      - *collection
      - {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    put:
      operationId: createIdentity
      summary: Create a person without faces, if there is none of that name
      description: A person who exists keeps their `metadata`, and takes the other fields.
      x-role: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: &personFields
                display_name: {$ref: "#/components/schemas/DisplayName"}
                groups:
                  type: array
                  nullable: true
                  maxItems: 64
                  items: {$ref: "#/components/schemas/Group"}
                enabled: {type: boolean, description: 'If false, the person is never named'}
                expires_at: {$ref: "#/components/schemas/Expiry"}
                metadata: {$ref: "#/components/schemas/Metadata"}
                metadata_patch:
                  type: object
                  description: >
                    Changes only these fields of the metadata, and removes those that are null
                    (JSON Merge Patch, RFC 7396)
      responses:
        "201": {$ref: "#/components/responses/Identity"}
        "200": {$ref: "#/components/responses/Identity"}
        default: *error
    get:
      operationId: getIdentity
      summary: Read a person
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/Identity"}
        default: *error
    patch:
      operationId: changeIdentity
      summary: Change, rename or merge a person
      x-role: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                name: {$ref: "#/components/schemas/Name"}
                merge:
                  type: boolean
                  default: false
                  description: >
                    If someone has the new name, give them the faces and the history. They keep
                    their own groups, `enabled` and expiry, and any display name and metadata.
                    Someone who is suspended or has expired cannot be merged into one who is not.
                <<: *personFields
      responses:
        "200": {$ref: "#/components/responses/Identity"}
        default: *error
    delete:
      operationId: deleteIdentity
      summary: Erase a person with all their faces
      x-role: admin
      responses: *erased
  /v1/collections/{collection}/identities/{name}/export:
    parameters: *person
    get:
      operationId: exportIdentity
      summary: Read everything that is held on a person
      x-role: admin
      responses:
        "200":
          description: The export, which the audit trail records
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Export"}
        default: *error
  /v1/collections/{collection}/groups:
    parameters: [*collection]
    get:
      operationId: listGroups
      summary: List the groups that have members
      x-role: admin
      responses:
        "200":
          description: All of them, by name
          content:
            application/json:
              schema:
                type: object
                required: [groups]
                additionalProperties: false
                properties:
                  groups:
                    type: array
                    items:
                      type: object
                      required: [name, identities]
                      additionalProperties: false
                      properties:
                        name: {type: string}
                        identities: {type: integer}
        default: *error
  /v1/collections/{collection}/identities/{name}/invitations:
    parameters: *person
    post:
      operationId: invite
      summary: Invite a person to add their own faces
      description: Creates the person if need be.
      x-role: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                expires_at:
                  type: string
                  format: date-time
                  description: By default in 7 days, and at most in 90
                faces: {type: integer, minimum: 1, maximum: 20, default: 5}
      responses:
        "201":
          description: The invitation, with its key for the only time
          content:
            application/json:
              schema:
                type: object
                required: [id, created_at, expires_at, faces_left, identity, key, url, qr_code]
                additionalProperties: false
                properties:
                  <<: &invitationFields
                    id: {type: string, format: uuid}
                    created_at: {$ref: "#/components/schemas/Time"}
                    expires_at: {$ref: "#/components/schemas/Time"}
                    faces_left: {type: integer}
                    blocked: {type: boolean, description: "Too many faces were not the person's"}
                  identity: {type: string}
                  key: {type: string, format: uuid}
                  url: {type: string, description: 'Of the page, with the key after its "#"'}
                  qr_code: {type: string, description: 'That URL in a PNG, as a `data:` URL'}
        default: *error
    get:
      operationId: listInvitations
      summary: List a person's invitations, without their keys
      x-role: admin
      responses:
        "200":
          description: All of them, oldest first
          content:
            application/json:
              schema:
                type: object
                required: [invitations]
                additionalProperties: false
                properties:
                  invitations: &invitations
                    type: array
                    items:
                      type: object
                      required: [id, created_at, expires_at, faces_left]
                      additionalProperties: false
                      properties: *invitationFields
        default: *error
    delete:
      operationId: revokeInvitations
      summary: Revoke all of a person's invitations
      x-role: admin
      responses:
        "204": {description: Revoked}
        default: *error
  /v1/invitation:
    get:
      operationId: getOwnInvitation
      summary: Read the invitation whose key is sent
      x-invitation: true
      responses:
        "200":
          description: The invitation
          content:
            application/json:
              schema:
                type: object
                required: [id, created_at, expires_at, faces_left, collection, input, identity,
                           display_name, consent_text, consented]
                additionalProperties: false
                properties:
                  <<: *invitationFields
                  collection: {type: string}
                  input: {type: string}
                  identity: {type: string}
                  display_name: {$ref: "#/components/schemas/DisplayName"}
                  consent_text: {type: string, description: "The collection's, or a plain one"}
                  consented: {type: boolean, description: To that text}
        default: *error
  /v1/invitation/consent:
    post:
      operationId: consent
      summary: Record that the invited person agrees to the consent text
      description: If the collection has a text of its own, this must come before any face.
      x-invitation: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              additionalProperties: false
              properties:
                text: {type: string, description: As it was shown}
      responses:
        "204": {description: Recorded}
        default: *error
  /v1/invitation/advice:
    post:
      operationId: advise
      summary: Learn whether a photo is good enough to enrol
      description: It is compared with no one, and is not kept.
      x-invitation: true
      requestBody:
        required: true
        content:
          application/json: &trial
            schema:
              type: object
              additionalProperties: false
              properties:
                image: {$ref: "#/components/schemas/Image"}
                matrix: {$ref: "#/components/schemas/Matrix"}
          multipart/form-data: *trial
          image/*: *raw
      responses:
        "200":
          description: The advice
          content:
            application/json:
              schema:
                type: object
                required: [ready]
                additionalProperties: false
                properties:
                  ready: {type: boolean}
                  quality: {$ref: "#/components/schemas/Quality"}
                  reason: {type: string, description: The code that enrolment would refuse it with}
                  message: {type: string}
                  flaw:
                    type: string
                    enum: [blurred, dark, overexposed, turned_away, cut_off, covered]
        default: *error
  /v1/collections/{collection}/identify:
    parameters: [*collection]
    post:
      operationId: identify
      summary: Say who each face is
      x-role: identify
      requestBody:
        required: true
        content:
          application/json: &query
            schema:
              type: object
              additionalProperties: false
              properties:
                image: {$ref: "#/components/schemas/Image"}
                matrix: {$ref: "#/components/schemas/Matrix"}
                top_k: {type: integer, minimum: 1, maximum: 100, default: 1}
                source:
                  type: string
                  minLength: 1
                  maxLength: 64
                  description: >
                    Names a camera, in at most 64 bytes. Its requests are consecutive frames, whose
                    faces are tracked as visits.
                time:
                  type: string
                  format: date-time
                  description: >
                    When the frame was taken; by default, when it arrived. It needs `source`, and
                    may be at most a day ahead.
                group: {$ref: "#/components/schemas/Group"}
                min_confidence: &confidence
                  type: number
                  minimum: 0.1
                  maximum: 1
                  description: How sure the detector must be of a face
                max_faces: &maxFaces
                  type: integer
                  minimum: 1
                  maximum: 1000
                  description: Keep only this many of the largest faces
          multipart/form-data: *query
          image/*: *raw
      responses:
        "200":
          description: The faces, largest first
          content:
            application/json:
              schema:
                type: object
                required: [model, faces]
                additionalProperties: false
                properties:
                  model: {type: integer}
                  faces: {type: array, items: {$ref: "#/components/schemas/Identification"}}
                  ended:
                    type: array
                    items: {type: string, format: uuid}
                    description: With `source`, the visits that this frame closed
        default: *error
  /v1/collections/{collection}/verify:
    parameters: [*collection]
    post:
      operationId: verify
      summary: Say whether the largest face is a given person
      x-role: identify
      requestBody:
        required: true
        content:
          application/json: &claim
            schema:
              type: object
              required: [identity]
              additionalProperties: false
              properties:
                identity: {$ref: "#/components/schemas/Name"}
                image: {$ref: "#/components/schemas/Image"}
                matrix: {$ref: "#/components/schemas/Matrix"}
          multipart/form-data: *claim
          image/*: *raw
      responses:
        "200":
          description: The comparison with the person's nearest face
          content:
            application/json:
              schema:
                type: object
                required: [match, identity, face, distance, score, box, model]
                additionalProperties: false
                properties:
                  match: {type: boolean}
                  reason: {$ref: "#/components/schemas/Reason"}
                  quality: {$ref: "#/components/schemas/Quality"}
                  liveness: {$ref: "#/components/schemas/Liveness"}
                  identity: {type: string}
                  display_name: {$ref: "#/components/schemas/DisplayName"}
                  metadata: {$ref: "#/components/schemas/Metadata"}
                  face: {type: string, format: uuid, nullable: true}
                  distance:
                    type: number
                    nullable: true
                    description: Without a match, only an admin key gets this, `face` and a score
                  score: {$ref: "#/components/schemas/Score"}
                  box: {$ref: "#/components/schemas/Box"}
                  confidence: {type: number}
                  model: {type: integer}
        default: *error
  /v1/compare:
    post:
      operationId: compare
      summary: Say whether the largest faces of two photos are one person
      description: It needs no collection, and stores nothing.
      x-role: identify
      requestBody:
        required: true
        content:
          application/json: &twoPhotos
            schema:
              type: object
              required: [a, b]
              additionalProperties: false
              properties:
                a: {$ref: "#/components/schemas/Image"}
                b: {$ref: "#/components/schemas/Image"}
                false_match_rate:
                  type: number
                  minimum: 1.0e-9
                  maximum: 0.5
                  default: 0.001
                  description: The share of pairs of different people that may match
          multipart/form-data: *twoPhotos
      responses:
        "200":
          description: The comparison, and the face that was taken from each photo
          content:
            application/json:
              schema:
                type: object
                required: [match, score, distance, a, b]
                additionalProperties: false
                properties:
                  match: {type: boolean}
                  reason: {type: string, enum: [stranger, low_quality]}
                  score: {type: number, minimum: 0, maximum: 1}
                  distance: {type: number}
                  a: &comparedFace
                    type: object
                    required: [box, confidence, quality]
                    additionalProperties: false
                    properties:
                      box: {$ref: "#/components/schemas/Box"}
                      confidence: {type: number}
                      quality: {type: number, minimum: 0, maximum: 1}
                  b: *comparedFace
        default: *error
  /v1/detect:
    post:
      operationId: detect
      summary: Find the faces in a photo
      x-role: identify
      requestBody:
        required: true
        content:
          application/json: &photo
            schema:
              type: object
              required: [image]
              additionalProperties: false
              properties:
                image: {$ref: "#/components/schemas/Image"}
                min_confidence: *confidence
                max_faces: *maxFaces
          multipart/form-data: *photo
          image/*: *raw
      responses:
        "200":
          description: The faces, largest first
          content:
            application/json:
              schema:
                type: object
                required: [faces]
                additionalProperties: false
                properties:
                  faces: {type: array, items: {$ref: "#/components/schemas/Detection"}}
        default: *error
  /v1/collections/{collection}/sightings:
    parameters: [*collection]
    get:
      operationId: listSightings
      summary: List the visits that have been kept
      x-role: admin
      parameters:
        - &whose {name: identity, in: query, schema: {$ref: "#/components/schemas/Name"}}
        - &source {name: source, in: query, schema: {type: string, maxLength: 64}}
        - &known
          name: known
          in: query
          description: True for those with a name, false for those without
          schema: {type: boolean}
        - &since
          name: since
          in: query
          description: The earliest `first_seen` that is taken
          schema: {$ref: "#/components/schemas/Time"}
        - &until
          name: until
          in: query
          description: The earliest `first_seen` that is left out
          schema: {$ref: "#/components/schemas/Time"}
        - name: format
          in: query
          description: CSV has all rows in one reply, and takes no `limit` or `cursor`
          schema: {type: string, enum: [json, csv], default: json}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, newest first
          content:
            application/json:
              schema:
                type: object
                required: [sightings, next_cursor]
                additionalProperties: false
                properties:
                  sightings: {type: array, items: {$ref: "#/components/schemas/Sighting"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
            text/csv: {schema: {type: string}}
        default: *error
  /v1/collections/{collection}/sightings/stream:
    parameters: [*collection]
    get:
      operationId: streamSightings
      summary: Follow sightings as they begin, change and end
      x-role: admin
      parameters:
        - *whose
        - *source
        - *known
        - name: seconds
          in: query
          description: Ends the stream after this long
          schema: {type: number, minimum: 0, maximum: 86400}
        - name: Last-Event-ID
          in: header
          description: Goes on after the event with this id
          schema: {type: integer}
      responses:
        "200":
          description: Server-sent events, each with a Sighting as its data
          content:
            text/event-stream: {schema: {type: string}}
        default: *error
  /v1/collections/{collection}/sightings/{id}:
    parameters: [*collection, *id]
    get:
      operationId: getSighting
      summary: Read a sighting
      x-role: admin
      responses:
        "200":
          description: The sighting
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Sighting"}
        default: *error
    delete:
      operationId: deleteSighting
      summary: Erase a sighting, with its face and its undelivered events
      x-role: admin
      responses: *erased
  /v1/collections/{collection}/sightings/{id}/image:
    parameters: [*collection, *id]
    get:
      operationId: getSightingImage
      summary: Read the crop of a sighting's best face
      x-role: admin
      responses:
        "200":
          description: A PNG for crop collections, a JPEG for photo collections
          content: {image/png: *raw, image/jpeg: *raw}
        default: *error
  /v1/collections/{collection}/sightings/{id}/enroll:
    parameters: [*collection, *id]
    post:
      operationId: enrollSighting
      summary: Enrol a sighting's best face, and name that stranger's sightings
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [identity]
              additionalProperties: false
              properties:
                identity: {$ref: "#/components/schemas/Name"}
                force: {type: boolean, description: Passes over the checks of quality and identity}
                sightings:
                  type: array
                  maxItems: 5000
                  items: {type: string, format: uuid}
                  description: The unknown sightings that get the name too. By default, its group.
      responses:
        "201": &namedSightings
          description: The face, which the person may have had already
          content:
            application/json:
              schema:
                type: object
                required: [id, identity, created, sightings]
                additionalProperties: false
                properties:
                  id: {type: string, format: uuid}
                  identity: {type: string}
                  created: {type: boolean}
                  quality: {$ref: "#/components/schemas/Quality"}
                  sightings: {type: integer, description: "How many got the name, with this one"}
        "200": *namedSightings
        default: *error
  /v1/collections/{collection}/sources:
    parameters: [*collection]
    get:
      operationId: listSources
      summary: List the sources that have sightings
      x-role: admin
      parameters: *paging
      responses:
        "200":
          description: A page, by name
          content:
            application/json:
              schema:
                type: object
                required: [sources, next_cursor]
                additionalProperties: false
                properties:
                  sources: {type: array, items: {$ref: "#/components/schemas/Source"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        default: *error
  /v1/collections/{collection}/strangers:
    parameters: [*collection]
    get:
      operationId: listStrangers
      summary: Group the newest 5,000 unknown sightings by person
      x-role: admin
      parameters:
        - *source
        - *since
        - *until
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, most visits first
          content:
            application/json:
              schema:
                type: object
                required: [strangers, next_cursor, complete]
                additionalProperties: false
                properties:
                  strangers: {type: array, items: {$ref: "#/components/schemas/Stranger"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
                  complete: {type: boolean, description: False if older sightings were left out}
        default: *error
  /v1/receivers:
    get:
      operationId: listReceivers
      summary: List where events go, without secrets
      x-role: admin
      x-unconfined: true
      parameters: *paging
      responses:
        "200":
          description: A page, oldest first
          content:
            application/json:
              schema:
                type: object
                required: [receivers, next_cursor]
                additionalProperties: false
                properties:
                  receivers: {type: array, items: {$ref: "#/components/schemas/Receiver"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        default: *error
    post:
      operationId: createReceiver
      summary: Add a webhook or an MQTT broker
      x-role: admin
      x-unconfined: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [url]
              additionalProperties: false
              properties:
                <<: &receiverChanges
                  url: {type: string, maxLength: 2000, description: "http, https, mqtt or mqtts"}
                  username: {type: string, maxLength: 1000}
                  password: {type: string, maxLength: 1000}
                  events: &eventTypes
                    type: array
                    items: {type: string, enum: [visit.identified, visit.unknown, visit.ended]}
                  enabled: {type: boolean}
                collection: {type: string, nullable: true, description: Null for all}
                topic: {type: string, maxLength: 100, description: 'For MQTT; by default "faced"'}
                discovery_topic:
                  type: string
                  maxLength: 100
                  description: For MQTT; by default "homeassistant". Empty for no discovery.
      responses:
        "201":
          description: The receiver, with a webhook's secret for the only time
          content: &receiver
            application/json:
              schema: {$ref: "#/components/schemas/Receiver"}
        default: *error
  /v1/receivers/{id}:
    parameters: [*id]
    get:
      operationId: getReceiver
      summary: Read a receiver, and how delivery goes
      x-role: admin
      x-unconfined: true
      responses: &receiverReplies
        "200": {description: The receiver, content: *receiver}
        default: *error
    patch:
      operationId: changeReceiver
      summary: Change a receiver, and try what waits again at once
      x-role: admin
      x-unconfined: true
      requestBody:
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: *receiverChanges}
      responses: *receiverReplies
    delete:
      operationId: deleteReceiver
      summary: Delete a receiver, with the events that wait for it
      x-role: admin
      x-unconfined: true
      responses: *erased
  /v1/receivers/{id}/test:
    parameters: [*id]
    post:
      operationId: testReceiver
      summary: Send one event of the type `test`, and wait for the outcome
      x-role: admin
      x-unconfined: true
      responses:
        "200":
          description: The outcome
          content:
            application/json:
              schema:
                type: object
                required: [delivered, message]
                additionalProperties: false
                properties:
                  delivered: {type: boolean}
                  message: {type: string, nullable: true, description: Why not}
        default: *error
  /v1/collections/{collection}/train:
    parameters: [*collection]
    post:
      operationId: train
      summary: Train a new model, while the old one serves
      description: An empty object asks for the defaults. Automatic training repeats the choice.
      x-role: admin
      parameters:
        - name: wait
          in: query
          description: Reply when the model serves, or with the error
          schema: {type: boolean, default: false}
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Training"}
      responses:
        "202": {$ref: "#/components/responses/Model"}
        "200": {$ref: "#/components/responses/Model"}
        default: *error
  /v1/collections/{collection}/preview:
    parameters: [*collection]
    post:
      operationId: preview
      summary: Measure a choice of method or descriptor against the serving one
      description: >-
        Changes nothing. Both choices are cross-validated on the same sample of up to 400 stored
        faces, at the collection's `false_match_rate`. Without people who have two faces, or if the
        sample is too small for the proposed choice, the reply is 422 `too_few_faces`.
      x-role: admin
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Training"}
      responses:
        "200":
          description: How each choice fared
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Preview"}
        default: *error
  /v1/collections/{collection}/model:
    parameters: [*collection]
    get:
      operationId: getModel
      summary: Read the model, its calibration and the progress of training
      x-role: admin
      responses:
        "200": {$ref: "#/components/responses/Model"}
        default: *error
  /v1/collections/{collection}/model/bases/{index}:
    parameters:
      - *collection
      - {name: index, in: path, required: true, schema: {type: integer, minimum: 0}}
    get:
      operationId: getBasis
      summary: Draw the pattern that one feature responds to
      x-role: admin
      responses:
        "200":
          description: A picture of the model's `input_shape`
          content: {image/png: *raw}
        default: *error
  /v1/key:
    get:
      operationId: getOwnKey
      summary: Read the role and collection of the key that is sent
      x-role: identify
      responses:
        "200":
          description: The key, without its secret
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Key"}
        default: *error
  /v1/keys:
    get:
      operationId: listKeys
      summary: List keys, without their secrets
      x-role: admin
      parameters: *paging
      responses:
        "200":
          description: A page, oldest first
          content:
            application/json:
              schema:
                type: object
                required: [keys, next_cursor]
                additionalProperties: false
                properties:
                  keys: {type: array, items: {$ref: "#/components/schemas/Key"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        default: *error
    post:
      operationId: createKey
      summary: Create a key
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [role]
              additionalProperties: false
              properties:
                role: {$ref: "#/components/schemas/Role"}
                collection: {type: string, nullable: true, description: Confines the key}
                group:
                  type: string
                  nullable: true
                  description: >
                    The key finds and enrols only this group's members, and those whom it adds join
                    the group. Not for admin keys.
                metadata:
                  type: boolean
                  default: false
                  description: If true, a named face carries the person's metadata
                expires_at: {$ref: "#/components/schemas/Expiry"}
                label: {type: string, maxLength: 100}
      responses:
        "201":
          description: The key, with its secret for the only time
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Key"}
        default: *error
  /v1/keys/{id}:
    parameters: [*id]
    delete:
      operationId: revokeKey
      summary: Revoke a key
      x-role: admin
      responses:
        "204": {description: Revoked}
        default: *error
  /v1/audit:
    get:
      operationId: listAudit
      summary: List who changed what
      x-role: admin
      parameters:
        - {name: collection, in: query, schema: {type: string}}
        - name: identity
          in: query
          description: Only this person's events, with their share of each batch
          schema: {$ref: "#/components/schemas/Name"}
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - name: until
          in: query
          description: The first time that is not listed
          schema: {$ref: "#/components/schemas/Time"}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page, newest first
          content:
            application/json:
              schema:
                type: object
                required: [events, next_cursor]
                additionalProperties: false
                properties:
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
                  next_cursor: {$ref: "#/components/schemas/Cursor"}
        default: *error
  /v1/backup:
    get:
      operationId: backup
      summary: Download a consistent copy of the database
      x-role: admin
      x-unconfined: true
      responses:
        "200":
          description: A SQLite file
          content: {application/vnd.sqlite3: *raw}
        default: *error
  /metrics:
    get:
      operationId: metrics
      summary: Read the metrics
      x-role: admin
      x-unconfined: true
      responses:
        "200":
          description: Prometheus's text format
          content:
            text/plain: &text
              schema: {type: string}
        default: *error
  /healthz:
    get:
      operationId: health
      summary: Learn whether the daemon runs
      security: []
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: *error
  /readyz:
    get:
      operationId: readiness
      summary: Learn whether it can answer
      security: []
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: *error
  /openapi.yaml:
    get:
      operationId: specification
      summary: Read this file
      security: []
      responses:
        "200":
          description: This file
          content: {application/yaml: *text}
        default: *error
  /:
    get:
      operationId: console
      summary: Open the web console
      security: []
      responses:
        "200":
          description: Its page
          content: {text/html: *text}
        default: *error
  /invite:
    get:
      operationId: invitationPage
      summary: Open the page of an invitation
      security: []
      responses:
        "200":
          description: The page
          content: {text/html: *text}
        default: *error
  /console/{file}:
    get:
      operationId: consoleFile
      summary: Read one of the console's files
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The file
          content: {"*/*": *text}
        default: *error
components:
  securitySchemes:
    key: {type: http, scheme: bearer}
  parameters:
    collection:
      name: collection
      in: path
      required: true
      schema: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"}
    id: {name: id, in: path, required: true, schema: {type: string, format: uuid}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    cursor:
      name: cursor
      in: query
      description: The `next_cursor` of the page before
      schema: {type: string}
  responses:
    Error:
      description: A refusal or failure
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
    Collection:
      description: The collection
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Collection"}
    Identity:
      description: The person
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Identity"}
    Model:
      description: The serving model
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Model"}
    Status:
      description: It does
      content:
        application/json:
          schema:
            type: object
            required: [status, version]
            additionalProperties: false
            properties:
              status: {type: string}
              version: {type: string}
  schemas:
    Problem:
      type: object
      required: [code, message]
      additionalProperties: false
      properties:
        code: {type: string, description: 'Stable, such as "no_face"'}
        message: {type: string, description: The cause and the remedy}
    Failure:
      type: object
      required: [error]
      additionalProperties: false
      properties:
        error: {$ref: "#/components/schemas/Problem"}
    Cursor: {type: string, nullable: true, description: Null on the last page}
    Time: {type: string, format: date-time}
    Role: {type: string, enum: [identify, enroll, admin]}
    Name:
      type: string
      minLength: 1
      maxLength: 256
      description: >
        Up to 256 bytes of UTF-8, matched exactly after NFC normalisation. Not blank, not "." or
        "..", and without control characters.
    DisplayName:
      type: string
      nullable: true
      maxLength: 256
      description: A name to show and to search, which need not be unique
    Group:
      type: string
      minLength: 1
      maxLength: 64
      description: Up to 64 bytes of UTF-8, matched exactly after NFC normalisation
    Expiry: {type: string, format: date-time, nullable: true, description: Null for never}
    Liveness:
      type: number
      minimum: 0
      maximum: 1
      nullable: true
      description: Present unless the collection's `liveness` is off. Null where it cannot be told.
    Metadata:
      type: object
      nullable: true
      description: Anything, up to 16,384 bytes as JSON
    Image:
      type: string
      description: >
        JPEG, PNG, WebP, GIF, BMP, TIFF, PGM/PPM, HEIC or AVIF. In JSON it is base64, with or
        without a `data:` prefix.
    Matrix:
      description: >
        In place of `image` for a matrix collection: an array of rows, a flat array, or base64 of
        little-endian float32, row by row.
      anyOf:
        - {type: string}
        - {type: array, items: {type: number}}
        - {type: array, items: {type: array, items: {type: number}}}
    Shape:
      type: array
      description: Rows and columns
      minItems: 2
      maxItems: 2
      items: {type: integer, minimum: 0}
    Score:
      type: number
      minimum: 0
      maximum: 1
      description: 0.5 at the threshold, and higher for a closer match
    Quality:
      type: number
      minimum: 0
      maximum: 1
      description: Of a face in a photo collection. Under 0.5 it is not enrolled.
    Reason:
      type: string
      enum: [stranger, too_small, low_quality, ambiguous, disabled, expired, not_live]
      description: Present if no one is named
    Box:
      type: object
      nullable: true
      description: In pixels of the upright image; null for a matrix
      required: [x, y, width, height]
      additionalProperties: false
      properties:
        x: {type: integer}
        y: {type: integer}
        width: {type: integer}
        height: {type: integer}
    Settings:
      type: object
      additionalProperties: false
      properties:
        input: &input {type: string, enum: [photo, crop, matrix], default: photo}
        descriptor: &descriptor
          type: string
          enum: [network, gradients, pixels, matrix]
          description: By default `network` for photos and `gradients` for crops
        network: &network
          type: string
          nullable: true
          description: The name of a manifest, for photos
        size: &size
          description: >
            What faces are resized to, by default [112, 92]. A matrix collection must give its
            shape, or the length of its vectors.
          anyOf:
            - $ref: "#/components/schemas/Shape"
            - {type: integer, minimum: 1}
        normalize: &normalize {type: string, enum: [none, mean], default: none}
        metric: &metric
          type: string
          enum: [euclidean, cosine]
          description: By default `euclidean` for `pixels` and `matrix`, else `cosine`
        false_match_rate:
          type: number
          minimum: 1.0e-9
          maximum: 0.5
          description: >
            The share of strangers that a search may name. By default 0.001 for photos, else 0.01.
        threshold: &threshold
          type: number
          minimum: 0
          nullable: true
          description: >
            A distance under which a face is named, in place of the calibrated one. Automatic
            training rests while it is set.
        auto_train: {type: boolean, default: true}
        <<: &doorSettings
          liveness:
            type: string
            enum: ["off", report, require]
            description: >
              For photos, and off by default. Under `require`, a face that is not shown to be live
              is neither named nor verified, nor enrolled by invitation.
          liveness_threshold: {type: number, minimum: 0, maximum: 1, default: 0.5}
          consent_text:
            type: string
            nullable: true
            maxLength: 4000
            description: What an invited person must agree to
          erase_expired_days:
            type: number
            nullable: true
            minimum: 0
            maximum: 36500
            description: A person is erased this long after they expire. Null keeps them.
          sighting_days:
            type: number
            minimum: 0
            maximum: 36500
            description: How long sightings are kept. The default, 0, keeps none.
    Collection:
      type: object
      required: [name, input, descriptor, network, size, normalize, metric, false_match_rate,
                 threshold, auto_train, liveness, liveness_threshold, consent_text,
                 erase_expired_days, sighting_days, identities, faces, model]
      additionalProperties: false
      properties:
        name: {type: string}
        input: *input
        descriptor: *descriptor
        network: *network
        size: {$ref: "#/components/schemas/Shape"}
        normalize: *normalize
        metric: *metric
        false_match_rate: {type: number}
        threshold: *threshold
        auto_train: {type: boolean}
        <<: *doorSettings
        identities: {type: integer}
        faces: {type: integer}
        model: {type: integer}
    Enrolment:
      type: object
      required: [identity]
      additionalProperties: false
      properties:
        identity: {$ref: "#/components/schemas/Name"}
        image: {$ref: "#/components/schemas/Image"}
        matrix: {$ref: "#/components/schemas/Matrix"}
        face:
          description: >
            Which face of a photo that shows several: by rule, or by its position from 0 in the
            reply of /v1/detect.
          anyOf:
            - {type: string, enum: [largest, central]}
            - {type: integer, minimum: 0, maximum: 999}
        force:
          type: boolean
          default: false
          description: >
            Passes over `low_quality`, `face_of_other_person` and `face_mismatch`. Admin keys only.
    Enrolled:
      type: object
      required: [id, identity, created]
      additionalProperties: false
      properties:
        id: {type: string, format: uuid}
        identity: {type: string}
        created: {type: boolean, description: False if the person had this image already}
        quality: {$ref: "#/components/schemas/Quality"}
    Conflict:
      type: object
      required: [kind, identity, face, quality]
      additionalProperties: false
      properties:
        kind: {type: string, enum: [low_quality, face_mismatch, face_of_other_person, same_person]}
        identity: {type: string}
        face: {type: string, format: uuid}
        quality: {$ref: "#/components/schemas/Quality"}
        message: {type: string, description: What is wrong with a face of low quality}
        other_identity: {type: string, description: Whom the face matches}
        other_face: {type: string, format: uuid}
        score: {$ref: "#/components/schemas/Score"}
    Face:
      type: object
      required: [id, identity, created_at, enrolled_by]
      additionalProperties: false
      properties: &faceFields
        id: {type: string, format: uuid}
        identity: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
        enrolled_by: {type: string, description: 'The id of a key or invitation, or "admin"'}
    Identity:
      type: object
      required: [name, display_name, groups, enabled, expires_at, faces, metadata, created_at,
                 consented_at]
      additionalProperties: false
      properties:
        name: {type: string}
        display_name: {$ref: "#/components/schemas/DisplayName"}
        groups: {type: array, items: {type: string}}
        enabled: {type: boolean}
        expires_at: {$ref: "#/components/schemas/Expiry"}
        faces: {type: integer}
        metadata: {$ref: "#/components/schemas/Metadata"}
        created_at: {$ref: "#/components/schemas/Time"}
        consented_at:
          type: string
          format: date-time
          nullable: true
          description: When they last agreed to a consent text
    Sighting:
      type: object
      required: &sightingNames
        [id, identity, display_name, reason, source, first_seen, last_seen, score, liveness,
         quality, has_face, ended]
      additionalProperties: false
      properties: &sightingFields
        id: {type: string, format: uuid, description: The `visit` of the replies to its frames}
        identity: {type: string, nullable: true}
        display_name: {$ref: "#/components/schemas/DisplayName"}
        reason: {type: string, nullable: true, description: Why no one is named; a Reason}
        source: {type: string}
        first_seen: {$ref: "#/components/schemas/Time"}
        last_seen: {$ref: "#/components/schemas/Time"}
        score: {type: number, nullable: true, description: Null if an admin gave the name}
        liveness: {type: number, nullable: true}
        quality: {type: number, nullable: true, description: Of the best face}
        has_face: {type: boolean, description: Whether a face is kept}
        ended: {type: boolean}
    Source:
      type: object
      required: [name, last_seen]
      additionalProperties: false
      properties:
        name: {type: string}
        last_seen: {$ref: "#/components/schemas/Time"}
    Stranger:
      type: object
      required: [id, count, first_seen, last_seen, sightings]
      additionalProperties: false
      properties:
        id: {type: string, format: uuid, description: Of the sighting with the best face}
        count: {type: integer}
        first_seen: {$ref: "#/components/schemas/Time"}
        last_seen: {$ref: "#/components/schemas/Time"}
        sightings: {type: array, items: {$ref: "#/components/schemas/Sighting"}}
    Receiver:
      type: object
      required: [id, kind, url, username, collection, events, enabled, created_at, waiting, dropped,
                 delivered_at, last_failure]
      additionalProperties: false
      properties:
        id: {type: string, format: uuid}
        kind: {type: string, enum: [webhook, mqtt]}
        url: {type: string, description: Without credentials}
        username: {type: string, nullable: true}
        collection: {type: string, nullable: true}
        events: *eventTypes
        enabled: {type: boolean}
        topic: {type: string}
        discovery_topic: {type: string}
        secret: {type: string, description: Verifies a webhook's signatures}
        created_at: {$ref: "#/components/schemas/Time"}
        waiting: {type: integer, description: Events that it has yet to take}
        dropped: {type: integer, description: Events that were given up}
        delivered_at: {type: string, format: date-time, nullable: true}
        last_failure:
          type: object
          nullable: true
          required: [time, message]
          additionalProperties: false
          properties:
            time: {$ref: "#/components/schemas/Time"}
            message: {type: string}
    Export:
      type: object
      required: [collection, exported_at, identity, faces, invitations, consents, audit, sightings]
      additionalProperties: false
      properties:
        collection: {type: string}
        exported_at: {$ref: "#/components/schemas/Time"}
        identity: {$ref: "#/components/schemas/Identity"}
        faces:
          type: array
          items:
            type: object
            required: [id, identity, created_at, enrolled_by]
            additionalProperties: false
            properties:
              <<: *faceFields
              image: &keptImage {type: string, description: 'The stored crop, as a `data:` URL'}
              landmarks: &keptLandmarks
                {type: array, items: {type: number}, description: x and y in that crop}
              matrix: &keptMatrix
                type: array
                items: {type: number}
                description: "The network's output, or the client's matrix, row by row"
        invitations: *invitations
        consents:
          type: array
          items:
            type: object
            required: [time, invitation, text]
            additionalProperties: false
            properties:
              time: {$ref: "#/components/schemas/Time"}
              invitation: {type: string, format: uuid}
              text: {type: string}
        audit: {type: array, items: {$ref: "#/components/schemas/Event"}}
        sightings:
          type: array
          items:
            type: object
            required: *sightingNames
            additionalProperties: false
            properties:
              <<: *sightingFields
              image: *keptImage
              landmarks: *keptLandmarks
              matrix: *keptMatrix
    Identification:
      type: object
      required: [box, identity, candidates]
      additionalProperties: false
      properties:
        box: {$ref: "#/components/schemas/Box"}
        confidence: {type: number, description: The detector's}
        identity: {type: string, nullable: true, description: Null if no one is named}
        display_name: {$ref: "#/components/schemas/DisplayName"}
        metadata: {$ref: "#/components/schemas/Metadata"}
        liveness: {$ref: "#/components/schemas/Liveness"}
        reason: {$ref: "#/components/schemas/Reason"}
        quality: {$ref: "#/components/schemas/Quality"}
        too_small: {type: boolean, description: Present if the face is too small to compare}
        visit:
          type: string
          format: uuid
          description: With `source`, the face's visit, whose decision it has. Its sighting has this id.
        candidates:
          type: array
          description: >
            Distinct people, nearest first. An admin key gets them whether or not they match. Other
            keys get only those who do, with rounded numbers.
          items:
            type: object
            required: [identity, face, distance, score]
            additionalProperties: false
            properties:
              identity: {type: string}
              face: {type: string, format: uuid}
              distance: {type: number}
              score: {$ref: "#/components/schemas/Score"}
    Detection:
      type: object
      required: [box, confidence, landmarks]
      additionalProperties: false
      properties:
        box: {$ref: "#/components/schemas/Box"}
        confidence: {type: number}
        landmarks:
          type: array
          description: "[x, y] of the eyes, the nose tip and the mouth's corners, image-left first"
          items: {type: array, minItems: 2, maxItems: 2, items: {type: number}}
    Training:
      type: object
      additionalProperties: false
      properties:
        method:
          type: string
          enum: [pca, lda, 2dpca, 2dlda, glram, glram-noniterative, 2dlda-iterative,
                 2dlda-selective, 2dlda-parallel, ica, lica]
        dims:
          anyOf:
            - {type: integer, minimum: 1}
            - $ref: "#/components/schemas/Shape"
        pca_dims: {type: integer, minimum: 1}
        iterations: {type: integer, minimum: 1, maximum: 1000}
        ridge: {type: number, minimum: 0}
        whiten: {type: boolean}
        alpha: {type: number, minimum: 0}
        pca: {type: boolean}
        unmixing: {type: string, enum: [pinv, fcls]}
        seed: {type: integer, minimum: 0}
        descriptor: *descriptor
        network: *network
        size: *size
        normalize: *normalize
        metric: *metric
    Preview:
      type: object
      required: [faces, identities, serving, proposed]
      additionalProperties: false
      properties:
        faces: {type: integer, description: In the sample}
        identities: {type: integer, description: In the sample}
        proposed: &rates
          type: object
          required: [known_named, strangers_named]
          additionalProperties: false
          properties:
            known_named:
              type: number
              description: The share of enrolled people's held-out faces that got the right name
            strangers_named:
              type: number
              nullable: true
              description: The share of held-out people's faces that got a name; null under 5 people
        serving:
          <<: *rates
          nullable: true
          description: Null if the serving choice cannot be measured on the sample
    Model:
      type: object
      required: [model, descriptor, network, metric, method, dims, options, input_shape, shape,
                 trained_at, trained_faces, trained_identities, erasure_pending, calibration,
                 training]
      additionalProperties: false
      properties:
        model: {type: integer, description: 0 until the first training}
        descriptor: *descriptor
        network: *network
        metric: *metric
        method: {type: string, nullable: true, description: Null for the fixed projection}
        dims: {nullable: true, description: As for training}
        options: {type: object, description: The other training options in effect}
        input_shape: {$ref: "#/components/schemas/Shape"}
        shape: {$ref: "#/components/schemas/Shape"}
        trained_at: {$ref: "#/components/schemas/Time"}
        trained_faces: {type: integer}
        trained_identities: {type: integer}
        erasure_pending:
          type: boolean
          description: It may have learned from a face since deleted, and is due to be replaced
        calibration:
          type: object
          required: [status, reason, false_match_rate, threshold, verify_threshold]
          additionalProperties: false
          properties:
            status: {type: string, enum: [measured, extrapolated, prior, setting, none]}
            reason: {type: string, nullable: true, description: Why it is not measured}
            false_match_rate: {type: number}
            threshold: {type: number}
            verify_threshold: {type: number}
        training:
          type: object
          required: [state, automatic, progress]
          additionalProperties: false
          properties:
            state: {type: string, enum: [idle, scheduled, queued, running, failed]}
            automatic: {type: boolean}
            progress: {type: number, minimum: 0, maximum: 1}
            error: {$ref: "#/components/schemas/Problem"}
        error: {$ref: "#/components/schemas/Problem"}
    Key:
      type: object
      required: [id, role, collection, group, metadata, label, expires_at]
      additionalProperties: false
      properties:
        id: {type: string, description: 'A UUID, or "admin" for the key of the settings'}
        key: {type: string, format: uuid}
        role: {$ref: "#/components/schemas/Role"}
        collection: {type: string, nullable: true}
        group: {type: string, nullable: true}
        metadata: {type: boolean}
        label: {type: string, nullable: true}
        expires_at: {$ref: "#/components/schemas/Expiry"}
        created_at: {$ref: "#/components/schemas/Time"}
    Event:
      type: object
      required: [time, actor, action, collection, identity, subject, faces]
      additionalProperties: false
      properties:
        time: {$ref: "#/components/schemas/Time"}
        actor: {type: string, description: 'The id of a key, "admin" or "automatic"'}
        action:
          type: string
          enum: [enroll, move_face, delete_face, create_identity, change_identity, rename_identity,
                 merge_identities, delete_identity, train, create_collection, change_collection,
                 delete_collection, create_key, revoke_key, invite, revoke_invitations, consent,
                 export_identity, block_invitation, remove_face, delete_sighting, name_sightings, create_receiver,
                 change_receiver, delete_receiver]
        collection: {type: string, nullable: true}
        identity: {type: string, nullable: true, description: Null once the person is erased}
        subject:
          type: string
          nullable: true
          description: The id of a face, key, sighting or receiver, or a method
        faces: {type: integer}
