--
-- PostgreSQL database dump
--

\restrict pij1HyTxvHhIaTmEw5De2C5dKWKND94MKKKgSDWL2ZdbN6ozz9vPiK3ufzAduBZ

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: trackside; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA trackside;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: attachments; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.attachments (
    repo bigint NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C",
    run text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: binaries; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.binaries (
    sha256 text NOT NULL COLLATE pg_catalog."C",
    repo bigint NOT NULL,
    size bigint NOT NULL,
    is_held bigint NOT NULL,
    due_at bigint,
    attempts bigint DEFAULT 0 NOT NULL,
    reason text,
    released_at bigint
);


--
-- Name: blobs; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.blobs (
    sha256 text NOT NULL COLLATE pg_catalog."C",
    object text NOT NULL
);


--
-- Name: conflicts; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.conflicts (
    repo bigint NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C",
    loser_clock bigint NOT NULL,
    recorded_at bigint NOT NULL,
    body text NOT NULL
);


--
-- Name: events; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.events (
    pos bigint NOT NULL,
    stamp bigint NOT NULL,
    recorded_at bigint NOT NULL,
    run_id bigint,
    identity_key bigint,
    slot bigint,
    is_news bigint NOT NULL,
    body text NOT NULL,
    input text
);


--
-- Name: items; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.items (
    repo bigint NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C",
    is_live bigint NOT NULL,
    is_shared bigint NOT NULL,
    sha256 text COLLATE pg_catalog."C",
    sha1 text COLLATE pg_catalog."C",
    md5 text COLLATE pg_catalog."C",
    downloads bigint DEFAULT 0 NOT NULL,
    downloaded_at bigint DEFAULT 0 NOT NULL,
    body text NOT NULL
);


--
-- Name: link_queue; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.link_queue (
    link bigint NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL,
    operation text NOT NULL,
    queued_at bigint NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    parked_at bigint,
    reason text
);


--
-- Name: links; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.links (
    id bigint NOT NULL,
    repo bigint NOT NULL,
    body text NOT NULL
);


--
-- Name: logs; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.logs (
    id bigint NOT NULL,
    external_id text NOT NULL COLLATE pg_catalog."C",
    identity_key bigint NOT NULL,
    recorded_at bigint NOT NULL,
    body text NOT NULL
);


--
-- Name: manifests; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.manifests (
    train text NOT NULL COLLATE pg_catalog."C",
    body text NOT NULL
);


--
-- Name: meta; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.meta (
    version bigint NOT NULL,
    oldest_user bigint NOT NULL,
    head bigint NOT NULL,
    head_stamp bigint NOT NULL,
    horizon bigint NOT NULL,
    horizon_stamp bigint NOT NULL,
    log_head bigint NOT NULL
);


--
-- Name: repositories; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.repositories (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    stage bigint NOT NULL,
    body text NOT NULL
);


--
-- Name: revocations; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.revocations (
    name text NOT NULL COLLATE pg_catalog."C",
    revoked_at bigint NOT NULL,
    keep_until bigint
);


--
-- Name: run_tags; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.run_tags (
    label text NOT NULL COLLATE pg_catalog."C",
    key_length bigint NOT NULL,
    run_id bigint NOT NULL
);


--
-- Name: runs; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.runs (
    id bigint NOT NULL,
    external_id text NOT NULL COLLATE pg_catalog."C",
    train text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    parent text COLLATE pg_catalog."C",
    unlisted bigint NOT NULL,
    course text NOT NULL,
    lease_ms bigint NOT NULL,
    seen_at bigint NOT NULL,
    cancel_requested bigint NOT NULL,
    started_us bigint,
    ended_at bigint,
    duration_us bigint,
    duration_bin bigint,
    start_pos bigint NOT NULL,
    progress_pos bigint,
    end_pos bigint,
    last_pos bigint NOT NULL
);


--
-- Name: site; Type: TABLE; Schema: trackside; Owner: -
--

CREATE TABLE trackside.site (
    id text NOT NULL,
    revision bigint NOT NULL,
    leader text NOT NULL,
    leads_until bigint NOT NULL
);


--
-- Data for Name: attachments; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.attachments (repo, path, run) FROM stdin;
3860317159159780	march/rows.csv	completed
\.


--
-- Data for Name: binaries; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.binaries (sha256, repo, size, is_held, due_at, attempts, reason, released_at) FROM stdin;
43f77d2a7e438d7d52cbd84e05064608a5c0bab2e923173dcea47748fde2d963	3860317159159780	14	1	\N	0	\N	1798234498873
79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96	8197136419287717	4	1	\N	0	\N	1798234499543
3d035c4bafea721b2d8778e5da0d50820a0293f91d9f33c687312932cbe8134e	8197136419287717	13	1	\N	0	\N	1798234500415
1185f37d33b0f89e331f101a51bb8e51165c7efda15950b86a3ebcbb363f898e	8197136419287717	7	1	\N	0	\N	1798234502235
25dc845ffe96c2cf89886dc9a2a8b6c52f3b88d295581efceeb2b98904eefde1	8197136419287717	14	1	\N	0	\N	1798234503245
8f86354aeeb67a392ff8e49d69563a26190e858e03191d5ff31025ebca8e8c37	8197136419287717	14	1	\N	0	\N	1798234503962
39dacb24c9c54e280786b3caa017d95159504d9338b190997566daae50ab85ee	8197136419287717	11	1	\N	0	\N	1798234504408
\.


--
-- Data for Name: blobs; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.blobs (sha256, object) FROM stdin;
43f77d2a7e438d7d52cbd84e05064608a5c0bab2e923173dcea47748fde2d963	43f77d2a7e438d7d52cbd84e05064608a5c0bab2e923173dcea47748fde2d963.84eb8f21
79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96	79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96.0d235af6
1185f37d33b0f89e331f101a51bb8e51165c7efda15950b86a3ebcbb363f898e	1185f37d33b0f89e331f101a51bb8e51165c7efda15950b86a3ebcbb363f898e.6d5536f4
3d035c4bafea721b2d8778e5da0d50820a0293f91d9f33c687312932cbe8134e	3d035c4bafea721b2d8778e5da0d50820a0293f91d9f33c687312932cbe8134e.c9d455ae
25dc845ffe96c2cf89886dc9a2a8b6c52f3b88d295581efceeb2b98904eefde1	25dc845ffe96c2cf89886dc9a2a8b6c52f3b88d295581efceeb2b98904eefde1.83534d68
8f86354aeeb67a392ff8e49d69563a26190e858e03191d5ff31025ebca8e8c37	8f86354aeeb67a392ff8e49d69563a26190e858e03191d5ff31025ebca8e8c37.1b7da960
39dacb24c9c54e280786b3caa017d95159504d9338b190997566daae50ab85ee	39dacb24c9c54e280786b3caa017d95159504d9338b190997566daae50ab85ee.36b0cd35
\.


--
-- Data for Name: conflicts; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.conflicts (repo, path, loser_clock, recorded_at, body) FROM stdin;
8197136419287717	contested	1798234502537000	1798234503245	{"winner":{"path":"contested","content":{"file":{"checksums":{"sha1":"652ed54d67bcff29fc9100608dfc53ba93048d59","md5":"84d0204e3ba784d8450176ef7b3c8982","sha256":"8f86354aeeb67a392ff8e49d69563a26190e858e03191d5ff31025ebca8e8c37"},"size":14}},"version":{"clock":1798234502818000,"member":"http://south.invalid/artifactory/shared"},"created":{"at":1798234502818,"by":"ada"},"modified":{"at":1798234502818,"by":"ada"},"propertiesVersion":{"clock":1798234502818000,"member":"http://south.invalid/artifactory/shared"}},"loser":{"path":"contested","content":{"file":{"checksums":{"sha1":"75af0d09a47d80a26e4f5a5466df8af93fa994e3","md5":"b8397dd2df1beb5178be168121055db7","sha256":"25dc845ffe96c2cf89886dc9a2a8b6c52f3b88d295581efceeb2b98904eefde1"},"size":14}},"version":{"clock":1798234502537000,"member":"http://north.invalid/artifactory/shared"},"created":{"at":1798234502537,"by":"ada"},"modified":{"at":1798234502537,"by":"ada"},"propertiesVersion":{"clock":1798234502537000,"member":"http://north.invalid/artifactory/shared"}}}
\.


--
-- Data for Name: events; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.events (pos, stamp, recorded_at, run_id, identity_key, slot, is_news, body, input) FROM stdin;
1	46870546630498	1798234496320	1	1446581594333784708	-1	1	{"eventType":"Started","eventId":"d07dd89b-cb7a-4b6c-9ec3-039541e1583f","seq":1,"externalId":"completed","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":2314375522188659,"attempt":1,"tags":{"tenant":"acme"},"executor":"importer","hostName":"worker-1","hostEnvironment":"production"}	{"day":"2026-03-01"}
2	46870546630498	1798234496320	1	-2094653153072960555	4294967296	1	{"eventType":"JunctionStarted","eventId":"74762a7e-daff-497b-befa-5df4e050773f","seq":2,"externalId":"completed","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":2314375522188659,"attempt":1,"tags":{"tenant":"acme"},"junction":{"position":0,"kind":"Junction","name":"step 0","state":"InProgress","startedAt":"2026-12-25T21:34:56.244688Z"}}	\N
3	46870546630498	1798234496320	1	-2683800352304665338	\N	1	{"eventType":"Progress","eventId":"074b19ee-97f4-460c-9613-bdae4ea3dc70","externalId":"completed","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":2314375522188659,"attempt":1,"tags":{"tenant":"acme"},"progress":{"done":3,"total":10,"message":"Größe 3"}}	\N
4	46870546630498	1798234496320	1	6184170032871943675	4294967296	1	{"eventType":"JunctionCompleted","eventId":"b4633135-b4cd-41fd-8455-ae002ef0ee2c","seq":3,"externalId":"completed","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":2314375522188659,"attempt":1,"tags":{"tenant":"acme"},"junction":{"position":0,"kind":"Junction","name":"step 0","state":"Completed","endedAt":"2026-12-25T21:34:56.244688Z"}}	\N
5	46870546630498	1798234496320	1	487476137996622443	-1	1	{"eventType":"Completed","eventId":"028c4326-6f92-4209-94dc-4d45a131d7bf","seq":4,"externalId":"completed","trainName":"Import","trainState":"Completed","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":2314375522188659,"attempt":1,"tags":{"tenant":"acme"},"output":{"rows":312,"share":0.5}}	\N
6	46870546630498	1798234496320	6	-8868336600194055187	-1	1	{"eventType":"Started","eventId":"87f16bf1-a5e3-42c0-97f6-0a192e7a7435","externalId":"retried","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":3669489930866139,"attempt":1}	\N
7	46870546630498	1798234496320	6	6868157190951322836	-1	1	{"eventType":"Retrying","eventId":"30d43081-a44f-4ad1-b83d-366ddbb4d7d0","externalId":"retried","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":3669489930866139,"attempt":1,"failureException":"Timeout"}	\N
8	46870546630498	1798234496320	6	-5479010543205557059	-2	1	{"eventType":"Started","eventId":"3c796429-e64f-4bbf-bdfa-3d3ce46ee8f5","externalId":"retried","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":4135321651877704,"attempt":2}	\N
9	46870546630498	1798234496320	6	1860367754059941129	8589934592	1	{"eventType":"JunctionFailed","eventId":"6f548eb0-d466-4ebc-a370-d015e169e254","externalId":"retried","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":4135321651877704,"attempt":2,"junction":{"position":0,"kind":"Junction","name":"step 0","state":"Failed","endedAt":"2026-12-25T21:34:56.244688Z"}}	\N
10	46870546630498	1798234496320	6	8504121017167076406	-2	1	{"eventType":"Failed","eventId":"d05ca714-f795-4bb8-a824-ea9cd414b6c6","externalId":"retried","trainName":"Import","trainState":"Failed","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":4135321651877704,"attempt":2,"failureJunction":"step 0","failureException":"Timeout","failureReason":"no answer"}	\N
11	46870546630498	1798234496320	11	6673068663378093713	-1	1	{"eventType":"Started","eventId":"5d113e2a-e466-4c4c-9ceb-8b91aa45fdc1","externalId":"cancelled","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":5372055562131944,"attempt":1,"parentId":"completed"}	\N
12	46870546630498	1798234496320	11	966444992197151809	-1	1	{"eventType":"Cancelled","eventId":"b0ceb47c-b8d2-4c83-a939-b3a78bf03739","externalId":"cancelled","trainName":"Import","trainState":"Cancelled","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":5372055562131944,"attempt":1,"parentId":"completed"}	\N
13	46870546630498	1798234496320	13	-6506398251824386208	-1	1	{"eventType":"Started","eventId":"ab840e18-9b0f-4608-a9f0-292c652b0cca","externalId":"open","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":5967124058592683,"attempt":1,"tags":{"tenant":"globex"}}	\N
14	46870546630498	1798234496320	14	2731605704084213034	-1	1	{"eventType":"Started","eventId":"b1b29891-6bb1-4703-a9c9-8cfca068d9b9","externalId":"lost","trainName":"Import","trainState":"InProgress","timestamp":"2026-12-25T21:34:56.244688Z","metadataId":6686602234180720,"attempt":1,"leaseSeconds":1.0}	\N
15	256397792575979	1798234497403	14	-4699335514342643144	-1	1	{"eventType":"Failed","eventId":"presumed-1-17c16de6ec3470","externalId":"lost","trainName":"Import","trainState":"Failed","timestamp":"2026-12-25T21:34:57.403Z","metadataId":6686602234180720,"attempt":1,"failureException":"WorkerLost","failureReason":"The worker stopped renewing the run's lease.","presumed":true}	\N
16	225941149549228	1798234498257	\N	\N	\N	1	{"eventType":"RepositoryCreated","eventId":"1afd8e23b08b49c384469f25b1338fad","timestamp":"2026-12-25T21:34:58.257Z","repo":"reports"}	\N
17	151780194739488	1798234498873	\N	\N	\N	1	{"eventType":"ArtifactCreated","eventId":"678350e79c984f1590971141f2725646","timestamp":"2026-12-25T21:34:58.873Z","repo":"reports","path":"march/rows.csv","checksums":{"sha1":"1f27daac363bfbf77ce00d2c85b9d646e852c4d6","md5":"f84c994dec57edb99308eabe7926f7b7","sha256":"43f77d2a7e438d7d52cbd84e05064608a5c0bab2e923173dcea47748fde2d963"},"size":14,"properties":{"region":["eu","us"],"trackside.run":["completed"]}}	\N
18	140873091204647	1798234499316	\N	\N	\N	1	{"eventType":"RepositoryCreated","eventId":"85be03da14ba4e34b14d78c7dab28cd4","timestamp":"2026-12-25T21:34:59.316Z","repo":"shared"}	\N
19	269062519736002	1798234499543	\N	\N	\N	1	{"eventType":"ArtifactCreated","eventId":"0e5f76cf5978491daafa13e944a8113b","timestamp":"2026-12-25T21:34:59.543Z","repo":"shared","path":"kept","checksums":{"sha1":"1e61fe1e47593d783345ac78ef213cc0446fd78c","md5":"4d8b6084f3d167b76cac66a22a91be02","sha256":"79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96"},"size":4,"properties":{"by":["north"]}}	\N
20	96907907144277	1798234499993	\N	\N	\N	1	{"eventType":"ArtifactCreated","eventId":"3d31e9f7333e4f71ae75a9c8986f5320","timestamp":"2026-12-25T21:34:59.993Z","repo":"shared","path":"deleted","checksums":{"sha1":"b639f5cc719831458c83999303237e8499c0cabe","md5":"da602f0b162fccbf6b150cfcfc7a7379","sha256":"1185f37d33b0f89e331f101a51bb8e51165c7efda15950b86a3ebcbb363f898e"},"size":7,"properties":{"by":["north"]}}	\N
21	189215198193248	1798234500415	\N	\N	\N	1	{"eventType":"ArtifactCreated","eventId":"a11c982e9b9b40f6b3f313f921999469","timestamp":"2026-12-25T21:35:00.415Z","repo":"shared","path":"deleted-apart","checksums":{"sha1":"718972f037d7644078b97eb493a69368d7a15446","md5":"9c96d62a5d73acc289dc722f2a410b44","sha256":"3d035c4bafea721b2d8778e5da0d50820a0293f91d9f33c687312932cbe8134e"},"size":13,"properties":{"by":["north"]}}	\N
22	258694127769071	1798234502235	\N	\N	\N	1	{"eventType":"ArtifactDeleted","eventId":"05ce31fd17794e95b51932511e83a882","timestamp":"2026-12-25T21:35:02.235Z","repo":"shared","path":"deleted","checksums":{"sha1":"b639f5cc719831458c83999303237e8499c0cabe","md5":"da602f0b162fccbf6b150cfcfc7a7379","sha256":"1185f37d33b0f89e331f101a51bb8e51165c7efda15950b86a3ebcbb363f898e"},"size":7}	\N
23	237446315093291	1798234502537	\N	\N	\N	1	{"eventType":"ArtifactCreated","eventId":"4dd7a9defaf141f5a16d2be13bb09a6c","timestamp":"2026-12-25T21:35:02.537Z","repo":"shared","path":"contested","checksums":{"sha1":"75af0d09a47d80a26e4f5a5466df8af93fa994e3","md5":"b8397dd2df1beb5178be168121055db7","sha256":"25dc845ffe96c2cf89886dc9a2a8b6c52f3b88d295581efceeb2b98904eefde1"},"size":14,"properties":{}}	\N
24	40570735154321	1798234503245	\N	\N	\N	1	{"eventType":"ArtifactUpdated","eventId":"b7655a2cdebd4d28993b5064b2e835a6","timestamp":"2026-12-25T21:35:03.245Z","repo":"shared","path":"contested","checksums":{"sha1":"652ed54d67bcff29fc9100608dfc53ba93048d59","md5":"84d0204e3ba784d8450176ef7b3c8982","sha256":"8f86354aeeb67a392ff8e49d69563a26190e858e03191d5ff31025ebca8e8c37"},"size":14,"properties":{}}	\N
25	75277218142664	1798234504408	\N	\N	\N	1	{"eventType":"ArtifactCreated","eventId":"dd2c84a6276343c1a256ea7cd793bc3e","timestamp":"2026-12-25T21:35:04.408Z","repo":"shared","path":"north-apart","checksums":{"sha1":"c59c92a5376840b91dd8bd2e491960a66815f96e","md5":"a626128113a6865f42cd8e72a7f01ce2","sha256":"39dacb24c9c54e280786b3caa017d95159504d9338b190997566daae50ab85ee"},"size":11,"properties":{}}	\N
\.


--
-- Data for Name: items; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.items (repo, path, is_live, is_shared, sha256, sha1, md5, downloads, downloaded_at, body) FROM stdin;
8197136419287717	deleted	0	1	\N	\N	\N	0	0	{"path":"deleted","content":"deleted","version":{"clock":1798234502235000,"member":"http://north.invalid/artifactory/shared"},"created":{"at":1798234499993,"by":"ada"},"modified":{"at":1798234502235,"by":"ada"},"propertiesVersion":{"clock":1798234502235000,"member":"http://north.invalid/artifactory/shared"}}
3860317159159780	march/rows.csv	1	0	43f77d2a7e438d7d52cbd84e05064608a5c0bab2e923173dcea47748fde2d963	1f27daac363bfbf77ce00d2c85b9d646e852c4d6	f84c994dec57edb99308eabe7926f7b7	1	1798234505344	{"path":"march/rows.csv","content":{"file":{"checksums":{"sha1":"1f27daac363bfbf77ce00d2c85b9d646e852c4d6","md5":"f84c994dec57edb99308eabe7926f7b7","sha256":"43f77d2a7e438d7d52cbd84e05064608a5c0bab2e923173dcea47748fde2d963"},"size":14}},"version":{"clock":1798234498873000,"member":"http://north.invalid/artifactory/reports"},"created":{"at":1798234498873,"by":"ada"},"modified":{"at":1798234498873,"by":"ada"},"properties":{"region":["eu","us"],"trackside.run":["completed"]},"propertiesVersion":{"clock":1798234498873000,"member":"http://north.invalid/artifactory/reports"}}
8197136419287717	contested	1	1	8f86354aeeb67a392ff8e49d69563a26190e858e03191d5ff31025ebca8e8c37	652ed54d67bcff29fc9100608dfc53ba93048d59	84d0204e3ba784d8450176ef7b3c8982	4	1798234505915	{"path":"contested","content":{"file":{"checksums":{"sha1":"652ed54d67bcff29fc9100608dfc53ba93048d59","md5":"84d0204e3ba784d8450176ef7b3c8982","sha256":"8f86354aeeb67a392ff8e49d69563a26190e858e03191d5ff31025ebca8e8c37"},"size":14}},"version":{"clock":1798234502818000,"member":"http://south.invalid/artifactory/shared"},"created":{"at":1798234502818,"by":"ada"},"modified":{"at":1798234502818,"by":"ada"},"propertiesVersion":{"clock":1798234502818000,"member":"http://south.invalid/artifactory/shared"}}
8197136419287717	deleted-apart	1	1	3d035c4bafea721b2d8778e5da0d50820a0293f91d9f33c687312932cbe8134e	718972f037d7644078b97eb493a69368d7a15446	9c96d62a5d73acc289dc722f2a410b44	5	1798234506504	{"path":"deleted-apart","content":{"file":{"checksums":{"sha1":"718972f037d7644078b97eb493a69368d7a15446","md5":"9c96d62a5d73acc289dc722f2a410b44","sha256":"3d035c4bafea721b2d8778e5da0d50820a0293f91d9f33c687312932cbe8134e"},"size":13}},"version":{"clock":1798234500415000,"member":"http://north.invalid/artifactory/shared"},"created":{"at":1798234500415,"by":"ada"},"modified":{"at":1798234500415,"by":"ada"},"properties":{"by":["north"]},"propertiesVersion":{"clock":1798234500415000,"member":"http://north.invalid/artifactory/shared"}}
8197136419287717	kept	1	1	79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96	1e61fe1e47593d783345ac78ef213cc0446fd78c	4d8b6084f3d167b76cac66a22a91be02	1	1798234506504	{"path":"kept","content":{"file":{"checksums":{"sha1":"1e61fe1e47593d783345ac78ef213cc0446fd78c","md5":"4d8b6084f3d167b76cac66a22a91be02","sha256":"79f076abdd19a752db7267bfff2f9022161d120dea919fdaca2ffdfc24ca8c96"},"size":4}},"version":{"clock":1798234499543000,"member":"http://north.invalid/artifactory/shared"},"created":{"at":1798234499543,"by":"ada"},"modified":{"at":1798234499543,"by":"ada"},"properties":{"by":["north"]},"propertiesVersion":{"clock":1798234499543000,"member":"http://north.invalid/artifactory/shared"}}
8197136419287717	north-apart	1	1	39dacb24c9c54e280786b3caa017d95159504d9338b190997566daae50ab85ee	c59c92a5376840b91dd8bd2e491960a66815f96e	a626128113a6865f42cd8e72a7f01ce2	1	1798234507080	{"path":"north-apart","content":{"file":{"checksums":{"sha1":"c59c92a5376840b91dd8bd2e491960a66815f96e","md5":"a626128113a6865f42cd8e72a7f01ce2","sha256":"39dacb24c9c54e280786b3caa017d95159504d9338b190997566daae50ab85ee"},"size":11}},"version":{"clock":1798234504408000,"member":"http://north.invalid/artifactory/shared"},"created":{"at":1798234504408,"by":"ada"},"modified":{"at":1798234504408,"by":"ada"},"propertiesVersion":{"clock":1798234504408000,"member":"http://north.invalid/artifactory/shared"}}
\.


--
-- Data for Name: link_queue; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.link_queue (link, path, revision, operation, queued_at, attempts, parked_at, reason) FROM stdin;
2961262418735000	north-apart	10	create	1798234504408	0	\N	\N
\.


--
-- Data for Name: links; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.links (id, repo, body) FROM stdin;
2961262418735000	8197136419287717	{"id":2961262418735000,"url":"http://south.invalid/artifactory/shared","carries_files":true,"parted_at":null,"settings_sent":{"clock":1798234499316000,"member":"http://north.invalid/artifactory/shared"},"peer_identity":5509927746265733,"peer_head":[23,25556433975131],"syncs":{"asked":1,"done":1},"syncs_back":{"asked":0,"done":0},"lapses":{"asked":0,"done":0},"progress":{"compared":3,"total":3,"differing":1},"error":"error sending request: client error (SendRequest): connection error: Connection reset by peer (os error 104)"}
\.


--
-- Data for Name: logs; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.logs (id, external_id, identity_key, recorded_at, body) FROM stdin;
1	completed	7387801723402194631	1798234496320	{"timestamp":"2026-12-25T21:34:56.244688Z","level":"info","message":"read 312 rows"}
2	completed	-518506582589955626	1798234496320	{"timestamp":"2026-12-25T21:34:56.244688Z","level":"warn","message":"skipped \\"注文\\""}
\.


--
-- Data for Name: manifests; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.manifests (train, body) FROM stdin;
Import	{"trainName":"Import","description":"Imports orders","schedule":"0 * * * *","maxRetries":2,"properties":{}}
\.


--
-- Data for Name: meta; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.meta (version, oldest_user, head, head_stamp, horizon, horizon_stamp, log_head) FROM stdin;
2	1	25	75277218142664	0	151553321704054	2
\.


--
-- Data for Name: repositories; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.repositories (id, name, stage, body) FROM stdin;
3860317159159780	reports	0	{"id":3860317159159780,"key":"reports","url":"http://north.invalid/artifactory/reports","created_at":1798234498257,"settings":{"version":{"clock":1798234498257000,"member":"http://north.invalid/artifactory/reports"},"federation":null,"description":"Of runs","priority":"standard","members":[]},"left":null}
8197136419287717	shared	0	{"id":8197136419287717,"key":"shared","url":"http://north.invalid/artifactory/shared","created_at":1798234499316,"settings":{"version":{"clock":1798234499316000,"member":"http://north.invalid/artifactory/shared"},"federation":1790562870042597,"description":"","priority":"high","members":[{"url":"http://north.invalid/artifactory/shared","mode":"bidirectional","enabled":true,"joined":1798234499316000},{"url":"http://south.invalid/artifactory/shared","mode":"bidirectional","enabled":true,"joined":1798234499316000}]},"left":null}
\.


--
-- Data for Name: revocations; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.revocations (name, revoked_at, keep_until) FROM stdin;
token:03f8dec1ff380085eda7ddfabc299850	1798234496739	4900086400000
\.


--
-- Data for Name: run_tags; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.run_tags (label, key_length, run_id) FROM stdin;
tenant:acme	6	1
tenant:globex	6	13
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.runs (id, external_id, train, state, parent, unlisted, course, lease_ms, seen_at, cancel_requested, started_us, ended_at, duration_us, duration_bin, start_pos, progress_pos, end_pos, last_pos) FROM stdin;
1	completed	Import	Completed	\N	0	{"attempt":1,"metadata_id":2314375522188659,"phase":{"Ended":"Completed"},"train":4515759816937768752,"started":true,"first":1798234496244688,"latest":1798234496244688,"tags":{"tenant":"acme"}}	0	1798234496320	0	1798234496244688	1798234496244	0	0	1	3	5	5
6	retried	Import	Failed	\N	0	{"attempt":2,"metadata_id":4135321651877704,"phase":{"Ended":"Failed"},"train":4515759816937768752,"started":true,"first":1798234496244688,"latest":1798234496244688,"earlier":[[3669489930866139,1]]}	0	1798234496320	0	1798234496244688	1798234496244	0	0	8	\N	10	10
11	cancelled	Import	Cancelled	completed	0	{"attempt":1,"metadata_id":5372055562131944,"phase":{"Ended":"Cancelled"},"train":4515759816937768752,"started":true,"first":1798234496244688,"latest":1798234496244688,"parent":"completed"}	0	1798234496320	0	1798234496244688	1798234496244	0	0	11	\N	12	12
13	open	Import	InProgress	\N	0	{"attempt":1,"metadata_id":5967124058592683,"phase":"Running","train":4515759816937768752,"started":true,"first":1798234496244688,"latest":1798234496244688,"tags":{"tenant":"globex"}}	0	1798234496320	1	1798234496244688	\N	\N	\N	13	\N	\N	13
14	lost	Import	Failed	\N	0	{"attempt":1,"metadata_id":6686602234180720,"phase":"Presumed","train":4515759816937768752,"started":true,"first":1798234496244688,"latest":1798234497403000}	1000	1798234497403	0	1798234496244688	1798234497403	1158312	355	14	\N	15	15
\.


--
-- Data for Name: site; Type: TABLE DATA; Schema: trackside; Owner: -
--

COPY trackside.site (id, revision, leader, leads_until) FROM stdin;
d768a3830a2b5c32	10	vm 127.0.0.1:18539 /tmp/trackside-test-LatTJG/north	1798234511203
\.


--
-- Name: attachments attachments_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.attachments
    ADD CONSTRAINT attachments_pkey PRIMARY KEY (repo, path, run);


--
-- Name: binaries binaries_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.binaries
    ADD CONSTRAINT binaries_pkey PRIMARY KEY (sha256, repo);


--
-- Name: blobs blobs_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (sha256);


--
-- Name: conflicts conflicts_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.conflicts
    ADD CONSTRAINT conflicts_pkey PRIMARY KEY (repo, path, loser_clock);


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (pos);


--
-- Name: items items_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (repo, path);


--
-- Name: link_queue link_queue_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.link_queue
    ADD CONSTRAINT link_queue_pkey PRIMARY KEY (link, path);


--
-- Name: links links_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (id);


--
-- Name: logs logs_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.logs
    ADD CONSTRAINT logs_pkey PRIMARY KEY (id);


--
-- Name: manifests manifests_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.manifests
    ADD CONSTRAINT manifests_pkey PRIMARY KEY (train);


--
-- Name: repositories repositories_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.repositories
    ADD CONSTRAINT repositories_pkey PRIMARY KEY (id);


--
-- Name: revocations revocations_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.revocations
    ADD CONSTRAINT revocations_pkey PRIMARY KEY (name);


--
-- Name: run_tags run_tags_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.run_tags
    ADD CONSTRAINT run_tags_pkey PRIMARY KEY (label, run_id);


--
-- Name: runs runs_external_id_key; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.runs
    ADD CONSTRAINT runs_external_id_key UNIQUE (external_id);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: trackside; Owner: -
--

ALTER TABLE ONLY trackside.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);


--
-- Name: attachments_by_run; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX attachments_by_run ON trackside.attachments USING btree (run);


--
-- Name: binaries_by_repo; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX binaries_by_repo ON trackside.binaries USING btree (repo, is_held);


--
-- Name: binaries_due; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX binaries_due ON trackside.binaries USING btree (due_at) WHERE (due_at IS NOT NULL);


--
-- Name: binaries_released; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX binaries_released ON trackside.binaries USING btree (released_at) WHERE (released_at IS NOT NULL);


--
-- Name: events_by_identity; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX events_by_identity ON trackside.events USING btree (run_id, identity_key);


--
-- Name: events_by_slot; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX events_by_slot ON trackside.events USING btree (run_id, slot, pos) WHERE (slot IS NOT NULL);


--
-- Name: items_by_md5; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX items_by_md5 ON trackside.items USING btree (md5) WHERE (md5 IS NOT NULL);


--
-- Name: items_by_sha1; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX items_by_sha1 ON trackside.items USING btree (sha1) WHERE (sha1 IS NOT NULL);


--
-- Name: items_by_sha256; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX items_by_sha256 ON trackside.items USING btree (sha256, repo) WHERE (sha256 IS NOT NULL);


--
-- Name: link_queue_by_age; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX link_queue_by_age ON trackside.link_queue USING btree (link, queued_at);


--
-- Name: links_by_repo; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX links_by_repo ON trackside.links USING btree (repo);


--
-- Name: live_items; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX live_items ON trackside.items USING btree (repo, path) WHERE (is_live = 1);


--
-- Name: logs_by_identity; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX logs_by_identity ON trackside.logs USING btree (identity_key);


--
-- Name: logs_by_run; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX logs_by_run ON trackside.logs USING btree (external_id, id);


--
-- Name: repositories_by_name; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX repositories_by_name ON trackside.repositories USING btree (name, stage);


--
-- Name: run_tags_by_run; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX run_tags_by_run ON trackside.run_tags USING btree (run_id);


--
-- Name: runs_by_end; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX runs_by_end ON trackside.runs USING btree (ended_at) WHERE (ended_at IS NOT NULL);


--
-- Name: runs_by_parent; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX runs_by_parent ON trackside.runs USING btree (parent, id) WHERE (parent IS NOT NULL);


--
-- Name: runs_by_state; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX runs_by_state ON trackside.runs USING btree (state, id);


--
-- Name: runs_by_train; Type: INDEX; Schema: trackside; Owner: -
--

CREATE INDEX runs_by_train ON trackside.runs USING btree (train, id);


--
-- PostgreSQL database dump complete
--

\unrestrict pij1HyTxvHhIaTmEw5De2C5dKWKND94MKKKgSDWL2ZdbN6ozz9vPiK3ufzAduBZ

